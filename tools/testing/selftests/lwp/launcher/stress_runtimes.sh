#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Code that node and java compile as they run has its name in the host's perf report.
# shellcheck disable=SC2016 # the guest's shell expands these

# shellcheck source=tools/testing/selftests/lwp/launcher/common.sh
. "$(dirname "$0")/common.sh"

cat >hot.js <<'END'
function hotLoop(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x; }
let sum = 0;
for (let i = 0; i < 2000; i++) sum ^= hotLoop(50000 + i);
console.log(sum);
require("fs").writeFileSync("pid", `${process.pid}\n`);
END

cat >Hot.java <<'END'
import java.nio.file.*;
public class Hot {
	static int hotLoop(int n) { int x = 1; while (n-- > 0) x = x * 31 + n; return x; }
	public static void main(String[] arguments) throws Exception {
		int sum = 0;
		for (int i = 0; i < 4000; i++) sum ^= hotLoop(50000 + i);
		System.out.println(sum);
		Files.writeString(Path.of("pid"), ProcessHandle.current().pid() + "\n");
	}
}
END

become_ordinary_user

if as_user node --version >/dev/null; then
	real_work node 'hotLoop' 'node --perf-basic-prof "$HOME/hot.js"' -c 100003
else
	skip node "not installed"
fi

if as_user javac Hot.java; then
	real_work java 'Hot\.(hotLoop|main)' \
		'java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -cp "$HOME" Hot' -c 100003
else
	skip java "not installed"
fi

find . -name pid -exec cat {} + | while read -r pid; do
	rm -f "/tmp/perf-$pid.map"
done

finish
