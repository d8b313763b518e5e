#!/usr/bin/env bash
# Cross-compile the kernels and their tests for 64-bit Arm, and run them under qemu.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-neon

if [[ $(uname -m) == aarch64 ]]; then
    echo "This is an Arm machine: scripts/test.sh covers NEON."
    exit 0
fi
scripts/install-packages.sh build neon

# Arm's SLEEF is unpacked here, with package lists of its own, so the system stays as it is.
if [[ ! -d $build/sleef ]]; then
    mkdir -p "$build"/apt/{lists/partial,cache}
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o APT::Sandbox::User="$(id -un)" -o Dir::State::lists="$build/apt/lists"
        -o Dir::State::status=/dev/null -o Dir::Cache="$build/apt/cache")
    (cd "$build/apt" && "${apt[@]}" update && "${apt[@]}" download libsleef-dev libsleef3)
    for package in "$build"/apt/*.deb; do dpkg-deb -x "$package" "$build/sleef"; done
fi

cmake -S . -B "$build" -G Ninja --log-level=WARNING \
    -DBALLAST_KERNELS_ONLY=ON -DBALLAST_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_PREFIX_PATH="$build/sleef/usr" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;/usr/aarch64-linux-gnu" >/dev/null
cmake --build "$build"
ctest --test-dir "$build" --output-on-failure --no-tests=error
