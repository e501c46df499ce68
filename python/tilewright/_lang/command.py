"""How `tw` reads `file.py:name`. The other half is tools/tw/Python.cpp.

`main` takes the file to reply in, the op's file, its name or "", and then flags:
"arg:", "in:" or "op:" before the value of `--arg`, `--in` or `--op`; "every:" to ask
for all of the file's ops; and "shared:" if the flags are also for other files.
"""

import ast
import contextlib
import os
import runpy
import site
import sys
import traceback
from pathlib import Path
from typing import Any

from tilewright._errors import ArgumentError, Error
from tilewright._lang.arguments import Fixed, Form, annotations_of, stated_form
from tilewright._lang.constants import number_dtype
from tilewright._lang.dtypes import DType
from tilewright._lang.function import FunctionOp

_WORDS = {"true": True, "false": False, "none": None}


def _argument(name: str, text: str, scope: dict[str, Any]) -> Any:
    """What `--arg NAME=TEXT` stands for."""
    if text in ("int", "float"):
        return 0 if text == "int" else 0.0
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for dtype in DType:
        if text in (dtype.name, dtype.value):
            return dtype
    if form := Form.parse(text):
        return form
    try:
        value = scope[text] if text in scope else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if (value := _number(text)) is None:
            raise ArgumentError(
                f"--arg {name} must be a tensor such as float16[M,N], int, float, a "
                f"dtype, a name from the file or a Python literal such as 'a string', "
                f"but is {text}"
            ) from None
    return Fixed(value) if number_dtype(value) else value


def _number(text: str) -> int | float | None:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(ValueError):
        return float(text)
    return None


def _input(op: FunctionOp, name: str, text: str) -> Any:
    """What `--in NAME=...` says of an argument. `tw` has put a tensor as a form."""
    members = annotations_of(op._function).get(name, [])
    stated = stated_form(op.name, name, members)
    if form := Form.parse(text):
        ones = sum((axis == 1) << i for i, axis in enumerate(form.axes))
        dtype = form.dtype or (stated and stated.dtype) or DType.float32
        return Form(dtype, (None,) * len(form.axes), ones)
    if stated and not text:
        return Form(stated.dtype or DType.float32, stated.axes)
    if not text:
        raise ArgumentError(
            f"{op.name}: nothing says how many axes '{name}' has; give a shape, as in "
            f"--in {name}=random:4x8"
        )
    if (number := _number(text)) is None:
        raise ArgumentError(
            f"{op.name}: --in takes a number or a tensor, but '{name}' is {text}; "
            "give what is compiled in with --arg"
        )
    return number


def _choose(
    path: str, name: str, flags: dict[str, list[str]], scope: dict[str, Any]
) -> dict[str, FunctionOp]:
    ops = {key: op for key, op in scope.items() if isinstance(op, FunctionOp)}
    if "every" in flags and not name and "op" in flags:
        return {key: op for key, op in ops.items() if key in flags["op"]}
    own = {
        key: op
        for key, op in ops.items()
        if op._made_in == scope["__name__"] and not key.startswith("_")
    }
    if not name and (len(own) == 1 or (own and "every" in flags)):
        return own
    if (chosen := name or Path(path).stem) in ops:
        return {chosen: ops[chosen]}
    wanted = f"no op named '{name}'" if name else "several ops" if ops else "no op"
    remedy = f"name one, as in {path}:NAME, of {', '.join(ops)}"
    raise ArgumentError(
        f"'{path}' has {wanted}; {remedy if ops else 'mark one with @tilewright.op'}"
    )


def _pair(flag: str) -> tuple[str, str]:
    key, equals, text = flag.partition("=")
    if not equals:
        raise ArgumentError(f"expected NAME=VALUE, but got '{flag}'")
    return key.strip(), text.strip()


def _program(
    name: str, op: FunctionOp, flags: dict[str, list[str]], scope: dict[str, Any]
) -> str:
    stated = dict(map(_pair, flags.get("arg", [])))
    inputs = dict(map(_pair, flags.get("in", [])))
    given: dict[str, Any] = {}
    for key in op._parameter_names:
        if (text := stated.get(f"{name}.{key}", stated.get(key))) is not None:
            given[key] = _argument(key, text, scope)
        elif key in inputs:
            given[key] = _input(op, key, inputs[key])
    args, kwargs = op._stated(given)
    return op._write(name, [*args, *kwargs.values()], tuple(kwargs)).text


def _refuse_unknown(ops: dict[str, FunctionOp], flags: dict[str, list[str]]) -> None:
    """With several files, a flag that does not name its op may be another file's."""
    for key, _ in map(_pair, flags.get("arg", [])):
        owner, _, name = key.rpartition(".")
        meant = [op for each, op in ops.items() if owner in ("", each)]
        names = {each: None for op in meant for each in op._parameter_names}
        if name not in names and ops and ("shared" not in flags or owner in ops):
            there = f"the parameters are {', '.join(names)}"
            raise ArgumentError(
                f"--arg {key} names no parameter; "
                + (there if meant else f"the ops are {', '.join(ops)}")
            )


def _users_files(known: set[str]) -> list[str]:
    """The modules that were imported since, but for installed ones."""
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    installed += [os.path.dirname(os.__file__), str(Path(__file__).parents[1])]
    folders = tuple(os.path.join(folder, "") for folder in installed)
    modules = [module for name, module in sys.modules.items() if name not in known]
    paths = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
    return sorted(
        path
        for path in paths
        if isinstance(path, str)
        and not path.startswith(folders)
        and os.path.isfile(path)
    )


def _reply(path: str, name: str, flags: dict[str, list[str]]) -> list[str]:
    # As `python file.py` would, so that it finds the modules beside it.
    sys.path.insert(0, str(Path(path).absolute().parent))
    sys.argv = [path]
    # A build leaves nothing in the folder of its sources.
    sys.dont_write_bytecode = True
    known = set(sys.modules)
    scope = runpy.run_path(path, run_name="__tw__")
    ops = _choose(path, name, flags, scope)
    _refuse_unknown(ops, flags)
    fields = []
    for each, op in ops.items():
        settings = ",".join(f"{key}={value}" for key, value in op._settings.items())
        fields += [_program(each, op, flags, scope), settings, f"{op._line_info:d}"]
    return [*fields, "", path, *_users_files(known)]


def main(output: str, path: str, name: str, *words: str) -> int:
    flags: dict[str, list[str]] = {}
    for word in words:
        kind, _, value = word.partition(":")
        flags.setdefault(kind, []).append(value)
    try:
        fields = _reply(path, name, flags)
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        print(f"running '{path}' raised an exception:", file=sys.stderr)
        traceback.print_exception(type(error), error, frames)
        return 1
    Path(output).write_bytes(b"".join(os.fsencode(each) + b"\0" for each in fields))
    return 0
