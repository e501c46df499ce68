"""`op`, and the callable that results."""

import contextlib
import functools
import inspect
import itertools
import json
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple, overload

from tilewright import _C, _tuning
from tilewright._errors import ArgumentError, CompileError
from tilewright._lang import arguments
from tilewright._lang.constants import number_dtype
from tilewright._lang.program import Guard, Program, unbound
from tilewright._lang.syntax import keep_source
from tilewright._lang.variant import OPS, Match, Variant
from tilewright._module import Module
from tilewright._op import Op

_MOST_VARIANTS = 128


def _calling_module() -> str:
    """The module whose top level is running, as when it applies a decorator."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__name__", "")


class _Given:
    """Stands for an argument while it is matched with a parameter."""

    def __init__(self, index: int) -> None:
        self.index = index


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value


class _Written(NamedTuple):
    """A program, and what a `Variant` needs to know of the calls that it serves."""

    text: str
    guards: tuple[Guard, ...]
    patterns: tuple[tuple[Match, Any], ...]
    sources: tuple[int, ...]
    input_names: tuple[str, ...]
    attributes: tuple[str, ...]


class FunctionOp(Op):
    """An op that is a Python function. Each kind of call gets a plain `Op`."""

    _serials = itertools.count()

    def __init__(
        self, function: Any, settings: Mapping[str, int | str], line_info: bool
    ) -> None:
        # Pickle finds an op by its name, and no longer the function inside it.
        self._definition = function, dict(settings), line_info
        if isinstance(function, FunctionOp):
            settings = {**function._settings, **settings}
            function = function.__wrapped__
        inner = unbound(function)
        if not isinstance(inner, FunctionType):
            raise ArgumentError(
                f"tilewright.op takes a function, but got a {type(inner).__name__}"
            )
        functools.update_wrapper(self, inner, updated=())
        # It may be a partial or a bound method, and `_function` is what that calls.
        self.__wrapped__: Any = function
        self._function: Any = inner
        self._made_in = _calling_module()
        self._settings = dict(settings)
        self._line_info = line_info
        self._signature = inspect.signature(function, follow_wrapped=False)
        self._parameter_names = tuple(self._signature.parameters)
        self._key = f"python {next(self._serials)}"
        OPS[self._key] = self
        self._check: Callable[[Variant], None] | None = None
        # The binding searches these, which have the newest first.
        self._variants: list[Variant] = []
        self._by_program: dict[str, tuple[Op, Any]] = {}
        self._by_source = weakref.WeakValueDictionary[str, Op]()
        # Its file may be edited before the first call.
        keep_source(inner)

    @property
    def name(self) -> str:
        return self._function.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # This is for `torch.compile` to read. An eager call goes straight to the
        # binding: see `skip_python_call` below.
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from tilewright._lang.dynamo import select_in_dynamo

            variant = select_in_dynamo(self, args, kwargs)
        else:
            variant = self._select(args, kwargs)
        return variant.call((*args, *kwargs.values()))

    def __reduce__(self) -> Any:
        function = self._function
        found: Any = sys.modules.get(function.__module__)
        with contextlib.suppress(AttributeError):
            if (
                functools.reduce(getattr, function.__qualname__.split("."), found)
                is self
            ):
                return function.__qualname__
        return FunctionOp, self._definition

    def __repr__(self) -> str:
        return f"<tilewright.Op {self.name}({', '.join(self._parameter_names)})>"

    def tune(self, /, *args: Any, **kwargs: Any) -> list[_tuning.Trial]:
        variant = self._select(args, kwargs)
        inputs, out = variant.bind((*args, *kwargs.values()))
        return variant.op.tune(*inputs, out=out)

    def _for_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Op:
        if not args and not kwargs:
            args, kwargs = self._stated({})
            return self._translate([*args, *kwargs.values()], tuple(kwargs)).op
        variant = self._select(args, kwargs)
        return variant.op._for_call((*variant.bind((*args, *kwargs.values()))[0],), {})

    def _gradients(
        self, args: Sequence[Any], grads: Sequence[Any], needed: Sequence[bool]
    ) -> tuple[Any, ...]:
        parameters = self._signature.parameters.values()
        count = len(args) - sum(p.kind == p.KEYWORD_ONLY for p in parameters)
        named = dict(zip(self._parameter_names[count:], args[count:], strict=False))
        variant = self._select(tuple(args[:count]), named)
        inputs, _ = variant.bind(args)
        outputs = range(len(inputs), len(variant.op._params))
        by_place = dict(zip(variant.results or outputs, grads, strict=False))
        made = variant.op._gradients(
            inputs,
            [by_place.get(place) for place in outputs],
            [i >= 0 and needed[i] for i in variant.sources],
        )
        by_argument = dict(zip(variant.sources, made, strict=True))
        return tuple(by_argument.get(i) for i in range(len(args)))

    def _checked_by(self, check: Callable[[Variant], None]) -> "FunctionOp":
        """The same op, but `check` may refuse each new kind of call."""
        twin = FunctionOp(self, {}, self._line_info)
        twin._check = check
        twin._by_program, twin._by_source = self._by_program, self._by_source
        return twin

    def _select(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Variant:
        variant = _C.find_variant(self._variants, args, kwargs)
        if variant is None:
            variant = self._translate([*args, *kwargs.values()], tuple(kwargs))
            self._variants = [variant, *self._variants[: _MOST_VARIANTS - 1]]
        return variant

    def _stated(
        self, given: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A call with `given`, and stand-ins for what annotations describe."""
        notes = arguments.annotations_of(self._function)
        args, kwargs = [], {}
        for name, parameter in self._signature.parameters.items():
            members = notes.get(name, [])
            form = arguments.stated_form(self.name, name, members)
            if name in given:
                value = given[name]
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            elif parameter.default is not parameter.empty:
                value = parameter.default
            elif form or float in members or int in members:
                value = form or (0.0 if float in members else 0)
            else:
                raise ArgumentError(
                    f"{self.name}: nothing says what '{name}' is; annotate it, as in "
                    f'Annotated[tw.Tensor, "float16[M, N]"], or give tw a flag such '
                    f"as --arg '{name}=float16[M,N]'"
                )
            if parameter.kind == parameter.KEYWORD_ONLY:
                kwargs[name] = value
            else:
                args.append(value)
        return tuple(args), kwargs

    def _bind(
        self, count: int, keywords: tuple[str, ...]
    ) -> list[tuple[str, bool, int]]:
        """Each parameter's name, whether it takes a keyword, and its argument or -1."""
        marks = [_Given(i) for i in range(count)]
        named = dict(zip(keywords, marks[count - len(keywords) :], strict=True))
        if "out" not in self._signature.parameters:
            named.pop("out", None)
        try:
            bound = self._signature.bind(*marks[: count - len(keywords)], **named)
        except TypeError as error:
            raise ArgumentError(f"{self.name}: {error}") from None
        slots = []
        for name, parameter in self._signature.parameters.items():
            mark = bound.arguments.get(name)
            if parameter.kind == parameter.VAR_POSITIONAL:
                slots += [(name, False, each.index) for each in mark or ()]
            elif parameter.kind == parameter.VAR_KEYWORD:
                raise CompileError(f"{self.name}: '**{name}' is not supported in an op")
            else:
                is_keyword = parameter.kind == parameter.KEYWORD_ONLY
                slots.append((name, is_keyword, mark.index if mark else -1))
        return slots

    def _write(
        self, op_name: str, given: Sequence[Any], keywords: tuple[str, ...]
    ) -> _Written:
        program, notes = Program(), arguments.annotations_of(self._function)
        # The last is for the defaults, whose index is -1.
        patterns: list[tuple[Match, Any]] = [(Match.ANYTHING, None)] * (len(given) + 1)
        parameters, sources, names = [], [], []
        for name, is_keyword, index in self._bind(len(given), keywords):
            default = self._signature.parameters[name].default
            value, note = default if index < 0 else given[index], notes.get(name, [])
            if index >= 0 and (form := arguments.form_of(self.name, name, value)):
                fields = arguments.tensor_parameter(self.name, name, form, note)
                patterns[index] = Match.TENSOR_KEY, _C.tensor_key(value)
            elif number_dtype(value):
                fields = arguments.number_parameter(value, default, note)
                patterns[index] = Match.TYPE, type(value)
            elif isinstance(value, arguments.Fixed):
                fields = program.constant(value.number, f"'{name}'")
            else:
                fields = program.constant(value, f"'{name}'")
                patterns[index] = Match.VALUE, _frozen(value)
            if fields["kind"] in ("tensor", "number"):
                sources.append(index)
                names.append(name)
            parameters.append({**fields, "parameter": name, "keyword": is_keyword})
        return _Written(
            program.text(op_name, self.__wrapped__, parameters),
            tuple(program.guards),
            tuple(patterns[:-1]),
            tuple(sources),
            tuple(names),
            tuple(program.attributes),
        )

    def _compile(self, text: str) -> tuple[Op, Any]:
        """The op that a program becomes, and the names of what it returns."""
        if (known := self._by_program.get(text)) is None:
            module = Module("python", text, self._line_info)
            name, results = json.loads(module.parsed.results())
            # The source does not say which lines it came from.
            source = text if self._line_info else module.origin[1]
            op = self._by_source.get(source) or Op(module, name, self._settings)
            self._by_source[source] = op
            for oldest in list(self._by_program)[:-_MOST_VARIANTS]:
                self._by_program.pop(oldest, None)
            known = self._by_program[text] = op, results
        return known

    def _translate(self, given: Sequence[Any], keywords: tuple[str, ...]) -> Variant:
        written = self._write(self.name, given, keywords)
        op, results = self._compile(written.text)
        names = [param.name for param in op._params]
        items = results if isinstance(results, list) else [results]
        outputs = names[len(written.sources) :]
        is_plain = results == (outputs if len(outputs) > 1 else [*outputs, None][0])
        takes_out = "out" in keywords and "out" not in self._signature.parameters
        variant = Variant(
            keywords,
            written.patterns,
            written.guards,
            op,
            written.sources,
            len(given) - len(keywords) + keywords.index("out") if takes_out else -1,
            None if is_plain else tuple(names.index(n) if n else -1 for n in items),
            isinstance(results, list),
            written.input_names,
        )
        if self._check is not None:
            self._check(variant)
        return variant


_C.skip_python_call(FunctionOp)


@overload
def op(
    function: Callable[..., Any],
    /,
    *,
    settings: Mapping[str, int | str] | None = None,
    line_info: bool = False,
) -> Op: ...


@overload
def op(
    *, settings: Mapping[str, int | str] | None = None, line_info: bool = False
) -> Callable[[Callable[..., Any]], Op]: ...


def op(
    function: Callable[..., Any] | None = None,
    /,
    *,
    settings: Mapping[str, int | str] | None = None,
    line_info: bool = False,
) -> Any:
    """Makes an op of a Python function. It is compiled at its first call.

    Args:
        function: Runs on the host. Each outermost loop over `tiles` or `grid` in it
            is a kernel. It may be a partial, a bound method, or another such op.
        settings: Fixed sizes, lengths of spans, `warps` or `cluster`.
        line_info: Whether profilers can map instructions to Python lines.
    """
    if function is None:
        return functools.partial(op, settings=settings, line_info=line_info)
    return FunctionOp(function, settings or {}, line_info)
