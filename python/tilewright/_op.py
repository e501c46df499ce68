"""Loading an op file, and the callable that results."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Self

from tilewright import _C, _tuning
from tilewright._errors import ArgumentError
from tilewright._handle import Handle
from tilewright._module import Module
from tilewright._signature import symbols_of


class Op(Handle):
    """An op, as made by `load` or `op`. Call it with the op's inputs.

    It returns its outputs: None, one tensor or a tuple. `out=` takes the same
    form, where None leaves an output to its default (allocated, or absent if
    optional) and True allocates an optional one.
    """

    __module__ = "tilewright"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # This is for `torch.compile` to read. An eager call goes straight to the
        # binding: see `skip_python_call` below.
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from tilewright._traced import call_in_dynamo

            result = call_in_dynamo(self, args, kwargs)
            if result is not NotImplemented:
                return result
        return _C.Op.__call__(self, *args, **kwargs)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__call__ is Op.__call__:
            _C.skip_python_call(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._module, self.name, self._settings)

    # An op never changes, so like a function it is its own copy.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        inputs = ", ".join(str(p) for p in self._params if not p.is_output)
        outputs = ", ".join(str(p) for p in self._params if p.is_output)
        return f"<tilewright.Op {self.name}({inputs}) -> ({outputs})>"

    def tune(self, /, *args: Any, **kwargs: Any) -> list[_tuning.Trial]:
        """Times the configs of each kernel that this call would launch.

        Later calls of about these sizes use the fastest, in any process. No
        argument is changed. On the CPU there is nothing to tune.
        """
        recorder = _tuning.Recorder()
        self._tune(recorder, *args, **kwargs)
        return recorder.trials

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The op as an op file. A Python op needs arguments, or annotations."""
        return self._for_call(args, kwargs)._module.parsed.source()

    def ptx(self, /, *args: Any, arch: str = "sm_90a", **kwargs: Any) -> str:
        """The PTX for dense tensors of a call's dtypes and sizes. It needs no GPU."""
        return self._for_call(args, kwargs)._emit(arch, False)

    def explain(self, /, *args: Any, arch: str = "sm_90a", **kwargs: Any) -> str:
        """What the compiler chose for each line, for the same call as `ptx`."""
        return self._for_call(args, kwargs)._emit(arch, True)

    def _for_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Op":
        """This op, with the types and sizes of some arguments as its settings."""
        names = [param.name for param in self._params if not param.is_output]
        if len(args) > len(names) or kwargs.keys() - names[len(args) :]:
            raise ArgumentError(f"{self.name}: expected ({', '.join(names)})")
        given = dict(zip(names, args, strict=False)) | kwargs
        settings = symbols_of(self.name, self._params, given) | self._settings
        return Op(self._module, self.name, settings)


_C.skip_python_call(Op)


def load(
    source: str | os.PathLike[str],
    name: str | None = None,
    *,
    settings: Mapping[str, int | str] | None = None,
    line_info: bool = False,
) -> Op:
    """Loads an op from a file, a library name, source text or a bundle.

    Args:
        source: A path, the name of a file in the op library, or source text.
            A bundle from `tw aot` is its folder, its manifest or its `.twb` file.
        name: The op. By default the only one, or the one named like the file.
        settings: Fixed types, sizes, tunables, `warps` or `cluster`.
        line_info: Whether profilers can map instructions to source lines.
    """
    if isinstance(source, str) and ("\n" in source or "tile.op " in source):
        module = Module("text", source, line_info)
    elif os.path.isfile(os.path.join(os.fsdecode(source), "manifest.json")):
        # Such a folder wins over a library op of the same name.
        module = Module("bundle", os.fsdecode(source))
    else:
        module = Module("file", os.fsdecode(source), line_info)
    return Op(module, name, settings or {})
