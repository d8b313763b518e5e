#!/usr/bin/env bash
# Install what is missing and build build/ballast. Arguments name other targets, such as "all".
# PRESET=sanitize builds in build-sanitize/ instead, and PRESET=simulate, for SimGrid, in build-simulate/.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
[[ ${PRESET:-release} == release ]] || scripts/install-packages.sh "$PRESET"
# Warnings stop the build in CI only, so that a newer compiler never stops a user's.
cmake --preset "${PRESET:-release}" --log-level=WARNING -DBALLAST_WERROR="${CI:-OFF}" \
    -DBALLAST_BATCH_TESTS="${CI:-OFF}" >/dev/null
cmake --build --preset "${PRESET:-release}" --parallel "$(nproc)" --target "${@:-ballast}"
