#!/usr/bin/env bash
# Install what is missing and build build/ballast. Arguments name other targets, such as "all".
# PRESET=sanitize builds in build-sanitize/ instead.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
[[ ${PRESET:-} != sanitize ]] || scripts/install-packages.sh sanitize
# Warnings stop the build in CI only, so that a newer compiler never stops a user's.
cmake --preset "${PRESET:-release}" --log-level=WARNING -DBALLAST_WERROR="${CI:-OFF}" >/dev/null
cmake --build --preset "${PRESET:-release}" --parallel "$(nproc)" --target "${@:-ballast}"
