#!/usr/bin/env bash
# Regenerate every table, figure and page; then open outputs/index.html.
# Sets up .venv on first use; --help lists the arguments.
set -euo pipefail
venv=$("$(dirname "$0")/scripts/setup.sh")
exec "$venv/bin/python" -m atlasite run "$@"
