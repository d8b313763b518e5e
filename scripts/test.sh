#!/usr/bin/env bash
# Install what is missing, build, and run the tests. Arguments go to CTest, as in -R neighbor.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build python test browser
scripts/install-python.sh test
scripts/build.sh all
ctest --preset "${PRESET:-release}" --parallel "$(nproc)" "$@"
# CTest shows nothing of a test that passes, so say here what was skipped inside one.
build=build-${PRESET:-release}
grep -h '^SKIPPED' "${build%-release}/Testing/Temporary/LastTest.log" || true
