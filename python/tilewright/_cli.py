"""The `tw` command, which is a program inside the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "tw"
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.setdefault("TILEWRIGHT_PYTHON", sys.executable)
    os.execv(program, ["tw", *sys.argv[1:]])
