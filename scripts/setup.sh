#!/usr/bin/env bash
# Make or update the environment, and print its folder.
#   setup.sh [EXTRA]    EXTRA is one more of pyproject.toml's extras, such as test
#   PYTHON              the interpreter to make it with (default: the first suitable one on PATH)
#   ATLASITE_VENV       its folder (default: .venv in the checkout)
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
venv=${ATLASITE_VENV:-$root/.venv}

fail() {
    echo "atlasite: $*" >&2
    exit 2
}

find_python() {
    for candidate in ${PYTHON:-python3.11 python3 python3.12 python3.13 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "Python 3.11 or later was not found. Install it, or name it: PYTHON=/path/to/python ./run_all.sh"
}

# On Linux the plain release of torch is the CUDA build. With a GPU, === rules out a "+cpu" one.
torch=$(grep '^torch==' "$root/constraints.txt")
if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then torch=${torch/==/===}; fi
recipe="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"

is_ready() {
    [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$recipe" ]]
}

stamp="$venv/.atlasite-${1:-base}-${torch//=/-}"
if ! is_ready; then
    mkdir -p "$venv"
    exec 9>"$venv/.lock"
    if command -v flock >/dev/null; then flock 9; fi
    if ! is_ready; then
        echo "Setting up $venv. This takes a few minutes, once." >&2
        if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
            python=$(find_python)
            "$python" -m venv "$venv" >&2 || fail "$python cannot make an environment. On Debian, install python3-venv."
        fi
        "$venv/bin/python" -m pip install -qq --progress-bar off --log "$venv/install.log" \
            -c "$root/constraints.txt" "$torch" -e "${root}[cluster,dgl,lab${1:+,$1}]" >&2 ||
            fail "pip could not install the pinned packages; $venv/install.log says why. Check the network and rerun."
        echo "$recipe" >"$stamp"
    fi
fi
echo "$venv"
