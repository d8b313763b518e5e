#!/usr/bin/env bash
# Install what is missing and build the manual in build/manual. A broken link or anchor, or a page
# that mkdocs.yml does not list, fails the build. Arguments go to `mkdocs build`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh python
scripts/install-python.sh manual
"${BALLAST_VENV:-.venv}/bin/mkdocs" build --strict "$@"
