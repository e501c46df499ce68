# What the scripts share. Sourcing this moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

fail() {
  echo "${0##*/}: error: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"; }

configure() { cmake -S . -B build -G Ninja --log-level=WARNING "$@"; }

# Lint and the tests configure alike, so that neither makes the other rebuild.
configure_everything() {
  configure -DTILEWRIGHT_TESTS=ON -DTILEWRIGHT_PYTHON=ON \
    -DPython_EXECUTABLE="$PWD/.venv/bin/python"
}

# Prints the path of Python VERSION, from PATH or pyenv, or fails.
find_python() {
  local python
  for python in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
    "$python" -c 'import sys; print(sys.executable)' 2>/dev/null && return
  done
  return 1
}

# More jobs than cores only make MLIR's headers compete for memory.
build() { ninja -C build -j "$(nproc)" "$@"; }
