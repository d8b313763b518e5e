#!/usr/bin/env bash
# Install the Debian or Ubuntu packages that are missing for each purpose named:
#   scripts/install-packages.sh build|example|python|test|browser|lint|sanitize|simulate|neon...
set -euo pipefail

declare -A packages=(
    [build]="gcc libc6-dev cmake ninja-build pkg-config libopenmpi-dev openmpi-bin
        libhdf5-openmpi-dev libscalapack-openmpi-dev libopenblas-dev libjansson-dev libpopt-dev
        libcsv-dev libxxhash-dev librandom123-dev liblzf-dev libsleef-dev libdeflate-dev zlib1g-dev
        libutf8proc-dev libcmocka-dev"
    [example]="hdf5-tools"
    [python]="python3 python3-venv"
    [test]="hdf5-tools slurm-wlm munge iproute2 git dpkg-dev file gfortran"
    [browser]="chromium"
    [lint]="git clang-tidy shellcheck"
    [sanitize]="clang libclang-rt-dev lld"
    [simulate]="libsimgrid-dev libhdf5-dev"
    [neon]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
)
# Ubuntu has Chromium only as a snap, so there the browser test runs if you have installed it.
grep -qsx ID=debian /etc/os-release || packages[browser]=""

if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian or Ubuntu: going on with the libraries that are installed." >&2
    exit 0
fi

missing=()
for purpose in "$@"; do
    for package in ${packages[$purpose]}; do
        state=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) || true
        [[ $state == installed ]] || missing+=("$package")
    done
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "There is no sudo here. Ask an administrator to run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
