#!/usr/bin/env bash
# Put the packages of scripts/requirements/NAME.txt, for each NAME given, in .venv (or BALLAST_VENV).
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${BALLAST_VENV:-.venv}

[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
for name in "$@"; do
    cmp -s "scripts/requirements/$name.txt" "$venv/$name.txt" && continue
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
        -r "scripts/requirements/$name.txt"
    cp "scripts/requirements/$name.txt" "$venv/"
done
