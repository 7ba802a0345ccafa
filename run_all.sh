#!/usr/bin/env bash
# Regenerate every table and figure. Sets up .venv on first use; --help lists the arguments.
set -euo pipefail
venv=$("$(dirname "$0")/scripts/setup.sh")
exec "$venv/bin/python" -m atlasite run "$@"
