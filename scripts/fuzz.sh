#!/usr/bin/env bash
# Build the targets in tests/fuzz with libFuzzer and the sanitizers, and run each from a fixed seed
# for the number of inputs given (default 10000).
set -euo pipefail
cd "$(dirname "$0")/.."

PRESET=sanitize scripts/build.sh fuzzers
export ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_ess_singleton_isolated=1
for source in tests/fuzz/fuzz_*.c; do
    name=$(basename "$source" .c)
    log=build-sanitize/$name.log
    "build-sanitize/tests/$name" -seed=1 -runs="${1:-10000}" -max_len=512 -timeout=20 \
        -artifact_prefix=build-sanitize/ 2>"$log" || { tail -n 60 "$log"; exit 1; }
    echo "$name: $(tail -n 1 "$log")"
done
