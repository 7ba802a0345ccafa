#!/usr/bin/env bash
# Set up the environment and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(scripts/setup.sh test)
export OMP_NUM_THREADS=1 PATH="$venv/bin:$PATH"
exec python -m pytest -n auto --maxprocesses 4 --dist worksteal "$@"
