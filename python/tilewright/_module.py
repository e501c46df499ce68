"""A parsed op file that remembers where it came from, so that it can be pickled."""

import hashlib
import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any, Literal

from tilewright import _C
from tilewright._errors import CompileWarning

Kind = Literal["text", "file", "bundle", "python"]


class Module:
    """`source` is the text, or a path; for a file, it may be a library name.

    A Python op's text is its program, and it is kept as the op file that it became.
    """

    def __init__(self, kind: Kind, source: str, line_info: bool = False) -> None:
        if kind in ("text", "python"):
            self.parsed = _C.Module.from_source(source, line_info)
            if kind == "python":
                kind, source = "text", self.parsed.source()
            text = source.encode(errors="surrogateescape")
            contents = [text, *_imports(text, Path(), set())]
        elif kind == "bundle":
            self.parsed = _C.Module.from_bundle(source)
            path = Path(source)
            contents = _read(path / "manifest.json" if path.is_dir() else path)
        else:
            self.parsed = _C.Module.from_file(source, line_info)
            contents = _with_imports(Path(source), set())
        for warning in self.parsed.warnings():
            warnings.warn(warning, CompileWarning, stacklevel=_users_level())
        if kind == "bundle" or (kind == "file" and not source.isidentifier()):
            source = os.fspath(Path(source).absolute())
        self.origin = kind, source, line_info
        # Tells apart two modules from one path, if a file was edited in between.
        self.digest = hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, self.origin


def _users_level() -> int:
    """The `stacklevel`, for our caller, of the first frame outside this package."""
    frame: Any = sys._getframe(1)
    level = 1
    while frame and f"{frame.f_globals.get('__name__')}".startswith("tilewright."):
        frame, level = frame.f_back, level + 1
    return level


def _read(path: Path) -> list[bytes]:
    """Nothing for a file of the op library, which is not on disk."""
    return [path.read_bytes()] if os.path.isfile(path) else []


def _with_imports(path: Path, seen: set[Path]) -> list[bytes]:
    real = Path(os.path.realpath(path))
    if real in seen:
        return []
    folder = real.parent if seen else path.parent
    seen.add(real)
    return [
        part for text in _read(path) for part in (text, *_imports(text, folder, seen))
    ]


def _imports(text: bytes, folder: Path, seen: set[Path]) -> list[bytes]:
    names = re.findall(rb'tile\.import\s*"([^"\0]*)"', text)
    paths = [folder / os.fsdecode(name) for name in names]
    return [part for path in paths for part in _with_imports(path, seen)]
