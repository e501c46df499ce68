"""The `tw` and `tw-lsp` commands, which are programs inside the package."""

import os
import signal
import sys
from pathlib import Path


def _run(name: str) -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.setdefault("TILEWRIGHT_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def main() -> None:
    _run("tw")


def lsp() -> None:
    _run("tw-lsp")
