#!/usr/bin/env bash
# Make or update the environment, and print its folder. A torch that is already in it is kept, whatever its build.
#   setup.sh [EXTRA]    EXTRA is one more of pyproject.toml's extras, such as test
#   PYTHON              the interpreter to make it with (default: the first suitable one on PATH)
#   ATLASITE_VENV       its folder (default: .venv in the checkout)
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd -P)
venv=${ATLASITE_VENV:-$root/.venv}
extra=${1:-}
pinned_torch=$(sed -n 's/^torch==//p' "$root/constraints.txt")

# Nothing of the machine is in the stamp: a login node's environment must serve a compute node that has no network.
stamp="$venv/.atlasite-${extra:-base}"
recipe="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"

fail() {
    echo "atlasite: $*" >&2
    exit 2
}

is_ready() {
    [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$recipe" ]]
}

pip() {
    "$venv/bin/python" -m pip "$@"
}

find_python() {
    for candidate in ${PYTHON:-python3.11 python3.12 python3.13 python3.14 python3 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "Python 3.11 or later was not found. Install it, or name it: PYTHON=/path/to/python ./run_all.sh"
}

# The releases of a package that pip can install on this machine, as " 2.1, 2.0,".
releases() {
    pip index versions --retries 0 --only-binary :all: "$1" 2>/dev/null | sed -n 's/^Available versions:\(.*\)/\1,/p'
}

explain_failure() {
    tail "$venv/install.log" >&2
    [[ $(releases pip) ]] || fail "pip cannot reach its index. Check the network, or set up on a machine that has one."
    local available machine
    available=$(releases torch || true)
    if [[ -z $own_torch && $available != *" $pinned_torch"[,+]* ]]; then
        machine=$("$venv/bin/python" -c 'import platform as p; print(p.platform(), "with Python", p.python_version())')
        available=${available:- none}
        fail "torch $pinned_torch has no wheel for $machine; the newest that has one is${available%%,*}." \
            "It needs Python 3.11 to 3.14, and Linux with glibc 2.28 or macOS 14 on Apple silicon." \
            "docs/installing.md says what works elsewhere."
    fi
    fail "pip could not install the pinned packages, though its index answers. $venv/install.log says why."
}

install() {
    if ! pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2 || fail "$python cannot make an environment. On Debian, install python3-venv."
    fi
    own_torch=$(pip list --format freeze 2>/dev/null | sed -n 's/^torch==//p')
    [[ -z $own_torch || $own_torch == "$pinned_torch" ]] || echo "Keeping its torch $own_torch." >&2
    sed "s/^torch==.*/torch==${own_torch:-$pinned_torch}/" "$root/constraints.txt" >"$venv/constraints.txt"
    # pip's own --log lists every file of every release: 40 MB, and half as long again.
    pip install --progress-bar off -c "$venv/constraints.txt" -e "${root}[dgl,lab${extra:+,$extra}]" \
        >"$venv/install.log" 2>&1 || explain_failure
    echo "$recipe" | tee "$venv/.atlasite-base" >"$stamp"
}

if ! is_ready; then
    mkdir -p "$venv"
    exec 9>"$venv/.lock"
    if command -v flock >/dev/null; then flock 9; fi
    if ! is_ready; then
        echo "Setting up $venv. This takes a few minutes, once." >&2
        install
    fi
fi
echo "$venv"
