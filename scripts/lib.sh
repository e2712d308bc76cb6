# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the build scripts.

set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$TOP/build
JOBS=${JOBS:-$(nproc)}

# The upstream releases with which the tests are known to pass, the preferred one first.
declare -rA KNOWN_VERSIONS=(
	[linux]='6.12.122 6.12.117 6.12.107 6.12.95'
	[qemu]='10.0.13'
)

# The upstream builds choose their own parallelism and take no variable of ours.
unset MAKEFLAGS MAKELEVEL MFLAGS

die() {
	echo "error: $*" >&2
	exit 1
}

# Replaces a build product in one step, so that a running guest never sees half.
install_product() {
	local source=$1 target=$2

	mkdir -p "$(dirname "$target")"
	cp "$source" "$target.new"
	mv "$target.new" "$target"
}

# usage: upstream_version linux|qemu TREE
upstream_version() {
	case $1 in
	linux) sed -nE 's/^(VERSION|PATCHLEVEL|SUBLEVEL) = //p' "$2/Makefile" | paste -sd. ;;
	qemu) cat "$2/VERSION" ;;
	esac
}

# usage: versions_advice linux|qemu
versions_advice() {
	local known=${KNOWN_VERSIONS[$1]}

	echo "These versions are known to work: ${known// /, }." \
		"Choose one with 'make ${1^^}_SRC=${known%% *}'"
}

is_version() {
	[[ $1 =~ ^[0-9]+(\.[0-9]+)+$ ]]
}

# usage: is_before VERSION VERSION
is_before() {
	! printf '%s\n' "$2" "$1" | sort -CV
}

# usage: series linux|qemu
# Prints the patches for build/src/NAME, in order. On releases before VERSION, those
# in before-VERSION/ join in, and each replaces any patch of the same name.
series() {
	local version directory patch
	local -A by_name

	version=$(upstream_version "$1" "$BUILD/src/$1")
	while read -r directory; do
		[[ $directory == "$TOP/patches/$1" ]] || is_before "$version" "${directory##*-}" ||
			continue
		for patch in "$directory"/*.patch; do
			by_name[${patch##*/}]=$patch
		done
	done < <(echo "$TOP/patches/$1"; find "$TOP/patches/$1" -name 'before-*' | sort -rV)

	printf '%s\n' "${!by_name[@]}" | LC_ALL=C sort | while read -r patch; do
		echo "${by_name[$patch]}"
	done
}

# Prints the upstream files that the given patches change.
patched_files() {
	sed -n 's|^+++ b/\([^[:space:]]*\).*|\1|p' /dev/null "$@"
}

# usage: apply_patch DIRECTORY PATCH
# A patch with only a description changes nothing.
apply_patch() {
	[[ $(patched_files "$2") ]] || return 0
	patch -s -d "$1" -p1 --forward --no-backup-if-mismatch -i "$2" ||
		{ echo "error: ${2#"$TOP"/} does not apply" >&2; false; }
}

# Keeps the upstream text of FILE in TREE, before anything of ours replaces it.
keep_pristine() {
	local tree=$1 file=$2

	[[ -e $tree/.lwp/pristine/$file ]] && return
	[[ -f $tree/$file ]] || die "$file is not in $tree"
	install_product "$tree/$file" "$tree/.lwp/pristine/$file"
}

# usage: kbuild OBJECT-DIRECTORY ARGUMENT...
kbuild() {
	make -C "$BUILD/src/linux" O="$1" -j"$JOBS" \
		KBUILD_BUILD_USER=perf-lwp KBUILD_BUILD_HOST=perf-lwp "${@:2}"
}
