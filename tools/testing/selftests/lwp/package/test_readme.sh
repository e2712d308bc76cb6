#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The README's demo and its recipe for CI work as written.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

export GIT_CONFIG_GLOBAL=/dev/null PATH=$TOP/build/bin:$PATH

# usage: commit_app ROUNDS
commit_app() {
	echo "int main(void) { for (volatile int i = 0; i < $1; i++); }" >app.c
	git add app.c Makefile
	git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m "$1"
}

# Prints the recipe's exit status, and by how much the count has grown.
compare() {
	timeout "$GUEST_SECONDS" sh recipe >counts
	echo "$? $(awk '{ print $4 - $2 }' counts)"
}

timeout "$GUEST_SECONDS" "$TOP/scripts/run-demo" >demo 2>&1
check "the demo's report has its hottest function" grep -E '^ +5[0-9]\...%.* is_prime' demo
check "the demo counts instructions on both PMUs" \
	equal "$(grep -cE '^ +[0-9]{9} +(instructions:u|lwp/insn_retired/)' demo)" 2

# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$TOP/README.md" >recipe
printf 'app: app.c\n' >Makefile
git init -q
commit_app 100000
commit_app 100000
check "the recipe passes a commit that changes nothing" equal "$(compare)" "0 0"
commit_app 200000
check "and fails one that doubles the work" grep -E '^1 [1-9]00000$' <(compare)

finish
