#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Where the build gets Linux and QEMU, and what it says when it cannot. The sites and
# Debian's archive are a loopback server, with trees of a few files.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# usage: known linux|qemu
known() {
	bash -c '. "$0/scripts/lib.sh" && echo "${KNOWN_VERSIONS[$1]}"' "$TOP" "$1"
}

read -r linux older_linux _ < <(known linux)
read -r qemu _ < <(known qemu)

# usage: linux_tarball VERSION FILE
linux_tarball() {
	mkdir -p "linux-$1" "$(dirname "$2")"
	# shellcheck disable=SC2086 # a word for each number
	printf 'VERSION = %s\nPATCHLEVEL = %s\nSUBLEVEL = %s\n' ${1//./ } >"linux-$1/Makefile"
	tar -cJf "$2" "linux-$1"
}

qemu_tarball() {
	mkdir -p "qemu-$1"/{pc-bios,python/wheels}
	touch "qemu-$1"/{pc-bios/qboot.rom,python/wheels/meson-1.whl}
	echo "$1" >"qemu-$1/VERSION"
	tar -cJf "$2" "qemu-$1"
}

# usage: debian_suite ARCHIVE SUITE LINUX-VERSION
debian_suite() {
	local lists=dists/$2/main/binary-amd64

	mkdir -p deb/DEBIAN "site/$1"/{"$lists","pool/$2"}
	chmod 755 deb/DEBIAN
	linux_tarball "$3" deb/usr/src/linux-source-6.12.tar.xz
	printf '%s\n' 'Package: linux-source-6.12' "Version: $3-1" 'Architecture: all' \
		'Maintainer: none' 'Description: none' >deb/DEBIAN/control
	dpkg-deb --build deb "site/$1/pool/$2" >/dev/null
	(cd "site/$1" && dpkg-scanpackages "pool/$2" >"$lists/Packages" 2>/dev/null)
}

mkdir -p site lists checkout
cp -r "$TOP"/{Makefile,scripts,patches} checkout
linux_tarball "$linux" "site/linux-$linux.tar.xz"
linux_tarball 6.12.1 site/linux-6.12.1.tar.xz
linux_tarball 6.13.1 site/linux-6.13.1.tar.xz
qemu_tarball "$qemu" "site/qemu-$qemu.tar.xz"
echo '<html>Please log in</html>' >site/linux-6.12.2.tar.xz
debian_suite mixed bookworm-security 6.12.999
debian_suite mixed trixie "$older_linux"
debian_suite new bookworm-security 6.12.999
debian_suite new trixie 6.12.998

exec {server}< <(exec python3 -um http.server --bind 127.0.0.1 --directory site 0 2>/dev/null)
server_pid=$!
trap 'kill $server_pid; rm -rf "$SCRATCH"' EXIT
read -r _ _ _ _ _ port _ <&$server
site=http://127.0.0.1:$port

# This apt knows no mirror, and takes our unsigned archive.
cat >apt.conf <<END
Dir::Etc::Parts "/dev/null";
Dir::State::Lists "$PWD/lists";
Acquire::AllowInsecureRepositories "true";
APT::Get::AllowUnauthenticated "true";
END
export APT_CONFIG=$PWD/apt.conf LINUX_MIRROR=$site QEMU_MIRROR=$site no_proxy=127.0.0.1
unset LINUX_SRC QEMU_SRC DEBIAN_MIRROR DEBIAN_SECURITY_MIRROR

# usage: fetch linux|qemu [VARIABLE=VALUE...]
fetch() {
	rm -rf checkout/build
	make -C checkout -o packages "build/src/$1.fetched" "${@:2}"
}

# usage: gives_linux VERSION [VARIABLE=VALUE...]
gives_linux() {
	fetch linux "${@:2}" && cmp "linux-$1/Makefile" checkout/build/src/linux/Makefile
}

gives_qemu() {
	fetch qemu && equal "$(<checkout/build/src/qemu/VERSION)" "$qemu"
}

# usage: fails_with PATTERN COMMAND...
fails_with() {
	local output

	output=$("${@:2}" 2>&1) && return 1
	echo "$output"
	# shellcheck disable=SC2053 # it is a pattern
	[[ $output == *$1* ]]
}

unfit_patch() {
	fetch linux LINUX_SRC=6.12.1 || return
	rm -r checkout/patches/linux/*
	printf '%s\n' '--- a/Makefile' '+++ b/Makefile' '@@ -1 +1 @@' -absent +present \
		>checkout/patches/linux/0001-unfit.patch
	checkout/scripts/overlay linux checkout Makefile
}

mixed=("DEBIAN_MIRROR=$site/mixed" "DEBIAN_SECURITY_MIRROR=$site/mixed")
advice="known to work: $linux, $older_linux*make LINUX_SRC=$linux"

check "without a Debian mirror, Linux comes from its site" gives_linux "$linux"
check "and QEMU from its own" gives_qemu
check "a failed download names the two files to bring" \
	fails_with "/gone/linux-$linux.tar.xz*/qemu-$qemu.tar.xz*make LINUX_SRC=*QEMU_SRC=" \
	fetch linux "LINUX_MIRROR=$site/gone"
check "a file that was brought is used" \
	gives_linux "$linux" "LINUX_MIRROR=$site/gone" "LINUX_SRC=$PWD/site/linux-$linux.tar.xz"
check "a download that is no tarball is refused" \
	fails_with 'cannot unpack linux-6.12.2.tar.xz' fetch linux LINUX_SRC=6.12.2
check "of Debian's versions, a known one goes before a newer" \
	gives_linux "$older_linux" "${mixed[@]}"
check "if Debian has no known version, the site's is taken" \
	gives_linux "$linux" "${mixed[@]/%mixed/new}"
check "and without the site, Debian's newest is taken" \
	gives_linux 6.12.999 "${mixed[@]/%mixed/new}" "LINUX_MIRROR=$site/gone"
check "a version that is asked for comes from Debian" \
	gives_linux 6.12.999 "${mixed[@]}" LINUX_SRC=6.12.999
check "or else from the site" gives_linux 6.12.1 "${mixed[@]}" LINUX_SRC=6.12.1
check "the refusal of another branch names the versions that work" \
	fails_with "is not Linux 6.12*$advice" fetch linux "LINUX_SRC=$PWD/site/linux-6.13.1.tar.xz"
check "so does that of a patch" fails_with "0001-unfit.patch*linux 6.12.1*$advice" unfit_patch

finish
