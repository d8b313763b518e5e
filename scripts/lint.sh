#!/usr/bin/env bash
# Check the given files, or all tracked ones. Run scripts/build.sh first.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
scripts/install-packages.sh python lint && scripts/install-python.sh test lint || exit
tools=${BALLAST_VENV:-.venv}/bin

if (($#)); then files=("$@"); else mapfile -t files < <(git ls-files); fi
failed=0

# check PATTERN COMMAND...: run COMMAND on the files whose names match.
check() {
    local pattern=$1
    shift
    printf '%s\n' "${files[@]}" | { grep -E "$pattern" || true; } | xargs -r -d '\n' "$@" || failed=1
}

# Releases format differently, so the version is pinned in scripts/requirements/lint.txt.
check '\.[ch]$' "$tools/clang-format" --dry-run --Werror
check '\.(sh|sbatch|bash)$|^\.ci/run$' shellcheck -x
check '\.pyi?$' "$tools/ruff" check --quiet
check '\.pyi?$' "$tools/ruff" format --quiet --check
check '^(scripts|docs|examples|python)/.*\.py$' "$tools/mypy" --no-error-summary
check '\.pyi$' "$tools/mypy" --no-error-summary
check '\.c$' -n 16 -P "$(nproc)" clang-tidy -p build --quiet 2> >(grep -v ' generated\.$' >&2)
exit "$failed"
