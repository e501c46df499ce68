"""The exceptions, and how the C API's statuses map to them."""

from tilewright import _C


class Error(RuntimeError):
    """Any failure that Tilewright reports."""

    __module__ = "tilewright"


class ArgumentError(Error, ValueError):
    """A wrong shape, dtype, device or setting."""

    __module__ = "tilewright"


class CompileError(Error):
    """An op does not compile. The message holds the diagnostics."""

    __module__ = "tilewright"


class DataError(Error):
    """A `check` in a kernel failed. On a GPU, it was in an earlier call."""

    __module__ = "tilewright"


class CompileWarning(UserWarning):
    """An op compiles, but a line of it may not mean what it seems to."""

    __module__ = "tilewright"


_BY_STATUS = {1: ArgumentError, 2: CompileError, 3: CompileError, 4: DataError}


def for_status(status: int) -> type[Error]:
    return _BY_STATUS.get(status, Error)


def check() -> None:
    """Raises `DataError` if a check failed in GPU work that has finished.

    It does not wait: synchronize first to cover all work queued so far.
    """
    _C.check()
