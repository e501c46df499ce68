"""A function's source, as the tree of plain data that the compiler reads."""

import ast
import dataclasses
import functools
import inspect
import linecache
import time
import weakref
from types import CodeType, FunctionType
from typing import Any

from tilewright._errors import CompileError
from tilewright._lang.constants import literal

Definition = ast.FunctionDef | ast.Lambda
_SCOPES = ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp
_STARTED = time.time()
_OUR_MODULES = "tilewright._lang.", "tilewright.random"
_UNREAD = {"annotation", "returns", "type_comment", "type_params", "kind"}


@dataclasses.dataclass(frozen=True)
class Syntax:
    path: str
    # Whether it is part of the language. Errors do not point into those.
    is_ours: bool
    # All of the file, as it was when it was first read.
    lines: list[str]
    node: Definition
    tree: dict[str, Any]
    # The names that it takes from outside.
    free: list[str]
    attributes: list[str]
    # The attributes that it calls, and the names of its operators' nodes.
    methods: list[str]
    operators: list[str]
    # Each `a.b` that it has, as ("a", "b"), and so on for longer ones.
    chains: list[tuple[str, ...]]


_NO_SOURCE = "has no source that can be read; define it in a file or a notebook"
_CHANGED = "has changed in its file since it was imported; reload it"

_lines: dict[int, list[str]] = {}
_known: dict[int, Syntax] = {}


def syntax_of(function: FunctionType) -> Syntax:
    code = function.__code__
    # Equal code objects can come from different files.
    if id(code) not in _known:
        try:
            _known[id(code)] = _read(function)
        except RecursionError:
            raise _error(code, "is nested too deep; split it into steps") from None
        weakref.finalize(code, _known.pop, id(code), None)
    return _known[id(code)]


def _error(code: CodeType, problem: str) -> CompileError:
    place = f"{code.co_filename}:{code.co_firstlineno}:1"
    return CompileError(f"{place}: error: {code.co_name} {problem}")


def keep_source(function: FunctionType) -> list[str]:
    """The lines of its file, which stay as they are now however that is edited."""
    code = function.__code__
    if id(code) in _lines:
        return _lines[id(code)]
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise _error(code, "is async, which is not supported in an op")
    try:
        linecache.checkcache(code.co_filename)
        lines = linecache.getlines(code.co_filename, function.__globals__)
        # This knows of more places, but may search every module.
        lines = lines or inspect.findsource(function)[0]
    except (OSError, IndexError):
        raise _error(code, _NO_SOURCE) from None
    if _is_outdated(code, lines):
        raise _error(code, _CHANGED)
    _lines[id(code)] = lines
    weakref.finalize(code, _lines.pop, id(code), None)
    return lines


def _read(function: FunctionType) -> Syntax:
    code, lines = function.__code__, keep_source(function)
    try:
        node = _find(code, _parse_alone(code, lines)) or _find(
            code, _definitions("".join(lines)).get(code.co_firstlineno, [])
        )
    except (SyntaxError, IndexError):
        raise _error(code, _NO_SOURCE) from None
    if node is None:
        raise _error(code, _CHANGED)

    body = node.body if isinstance(node.body, list) else [node.body]
    inside: list[ast.AST] = list(body)
    for each in inside:
        inside += _children(each)
    accesses = [each for each in inside if isinstance(each, ast.Attribute)]
    free = _free_in_scope(node, body)
    modules = [n for n in free if inspect.ismodule(function.__globals__.get(n))]
    called = [
        each.func.attr
        for each in inside
        if isinstance(each, ast.Call)
        and isinstance(each.func, ast.Attribute)
        and getattr(each.func.value, "id", None) not in modules
    ]
    # A name that is used but for its attributes may be handed to anything.
    holders = {id(each.value) for each in accesses}
    handed = {n.id for n in inside if isinstance(n, ast.Name) and id(n) not in holders}
    is_ours = f"{function.__module__}".startswith(_OUR_MODULES)
    return Syntax(
        code.co_filename,
        is_ours,
        list(lines),
        node,
        {**_plain(node, has_places=not is_ours), "decorator_list": []},
        sorted(free),
        sorted({each.attr for each in accesses}),
        sorted(set(called)),
        sorted(
            {type(each).__name__ for each in inside if isinstance(each, ast.operator)}
        ),
        sorted({c for c in map(_chain, accesses) if c and c[0] not in handed}),
    )


def _is_outdated(code: CodeType, lines: list[str]) -> bool:
    """Whether the file was saved while Python ran, and no longer gives this code."""
    entry: Any = linecache.cache.get(code.co_filename, ())
    if len(entry) < 2 or (entry[1] or 0) < _STARTED:
        return False
    try:
        pending = [compile("".join(lines), code.co_filename, "exec", dont_inherit=True)]
    except SyntaxError:
        return True
    for each in pending:
        pending += [part for part in each.co_consts if isinstance(part, CodeType)]
    return code not in pending


def _parse_alone(code: CodeType, lines: list[str]) -> list[Definition]:
    """A `def` from its own lines, as all of a long file takes many times longer."""
    first = code.co_firstlineno - 1
    if code.co_name == "<lambda>" or first >= len(lines):
        return []
    margin = lines[first][: -len(lines[first].lstrip())]
    inside = f"{margin} ", f"{margin}\t"
    end = max(line or 0 for _, _, line in code.co_lines())
    # Some statements, such as unreachable ones, leave no trace in the code.
    while end < len(lines) and (
        lines[end].startswith(inside) or lines[end].lstrip()[:1] in "#)]}"
    ):
        end += 1
    opening = "\n" * (first - 1) + "if 1:\n" if margin else "\n" * first
    try:
        nodes = ast.parse(opening + "".join(lines[first:end])).body
    except SyntaxError:
        return []
    nodes = nodes[0].body if nodes and isinstance(nodes[0], ast.If) else nodes
    return [node for node in nodes[:1] if isinstance(node, ast.FunctionDef)]


@functools.lru_cache(maxsize=32)
def _definitions(text: str) -> dict[int, list[Definition]]:
    """By the line that a code object would start at."""
    found: dict[int, list[Definition]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, Definition):
            first = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first, []).append(node)
    return found


def _parameters(node: Definition) -> list[str]:
    args = node.args
    every = *args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg
    return [arg.arg for arg in every if arg]


def _find(code: CodeType, candidates: list[Definition]) -> Definition | None:
    def fits(node: Definition) -> bool:
        names = _parameters(node)
        if names != list(code.co_varnames[: len(names)]):
            return False
        if isinstance(node, ast.FunctionDef):
            return node.name == code.co_name
        # One line may have several lambdas.
        body = node.body
        return code.co_name == "<lambda>" and all(
            (body.lineno, body.col_offset) <= (line or 0, column or 0)
            and (last or 0, end) <= (body.end_lineno, body.end_col_offset)
            for line, last, column, end in code.co_positions()
            if end
        )

    # Of lambdas one inside another, the innermost that holds all of the code.
    return next(filter(fits, reversed(candidates)), None)


def _children(node: ast.AST) -> list[ast.AST]:
    children: list[Any] = []
    for name in node._fields:
        if name not in _UNREAD and name != "ctx":
            value = getattr(node, name, None)
            children += value if type(value) is list else (value,)
    return [child for child in children if isinstance(child, ast.AST)]


def _free_in_scope(scope: ast.AST, parts: list[Any]) -> set[str]:
    bound = set(_parameters(scope)) if isinstance(scope, Definition) else set()
    read: set[str] = set()
    pending = list(parts)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, _SCOPES):
            read |= _free_in_scope(node, _children(node))
            bound.add(getattr(node, "name", ""))
            # These are worked out before the scope's own names exist.
            if isinstance(node, Definition):
                pending += filter(None, [*node.args.defaults, *node.args.kw_defaults])
            else:
                pending.append(node.generators[0].iter)
        else:
            pending += _children(node)
    return read - bound


def _chain(node: ast.expr) -> tuple[str, ...]:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := _chain(node.value)):
        return (*start, node.attr)
    return ()


def _plain(node: Any, has_places: bool) -> Any:
    """It leaves out what it can, as reading it is most of a translation's time."""
    if isinstance(node, list):
        return [_plain(item, has_places) for item in node]
    if not isinstance(node, ast.AST):
        return node if isinstance(node, (str, int)) else None
    fields: dict[str, Any] = {"_": type(node).__name__}
    if has_places and isinstance(node, (ast.expr, ast.stmt)):
        fields |= {"lineno": node.lineno, "col_offset": node.col_offset}
    if isinstance(node, ast.Constant):
        return {**fields, "value": literal(node.value)}
    for name, value in ast.iter_fields(node):
        if name not in _UNREAD and value is not None and type(value) is not ast.Load:
            fields[name] = _plain(value, has_places)
    if isinstance(node, ast.FunctionDef) and ast.get_docstring(node, False):
        del fields["body"][0]
    return fields
