"""A seeded generator of Python ops, and an oracle that runs their source on NumPy.

Values stay small integers, so that every dtype and order of summation gives the same
answer, and results are compared exactly.
"""

import itertools
import random

import numpy as np

DTYPES = ["float32", "float64", "int32", "int64"]


class Generator:
    """Writes `op(x, w, ids, n)`, where x is (R, C), w is (C, C) and ids is (R,).

    A shape is a string of axes: "r" is the kernel's span of rows, "c" all columns,
    "k" an inner span of columns, and "1" an axis of length 1.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = (f"v{i}" for i in itertools.count())
        # The shape of each array in scope, and the ints.
        self.arrays, self.ints = {}, ["n", "R", "C"]
        self.tensors = ["x"]
        self.spans = 0
        self.has_inner_span = False

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def integer(self, depth=2):
        if depth == 0 or self.random.random() < 0.4:
            return self.pick(*self.ints, str(self.random.randint(-3, 5)))
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        return self.pick(
            f"({a} {self.pick('+', '-', '*')} {b})",
            f"({a} {self.pick('//', '%')} {self.pick(2, 3, -2)})",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"({a} if {a} < {b} else {b} + 1)",
        )

    def condition(self):
        test = f"{self.integer()} {self.pick('<', '>=', '==', '!=')} {self.integer()}"
        return self.pick(
            test,
            f"not {test} or {self.integer()} > 1",
            lambda: f"{test} and {self.array('', 1)} > 0",
            lambda: f"tw.{self.pick('any', 'all')}({self.array('rc', 1)} > -2)",
            "True",
        )

    def index(self, axis):
        shift = self.pick("", "", " - 1", " + 2", " + n")
        return {
            "r": self.pick(f"r{shift}", f"r{shift}", "ids[r]"),
            "k": f"k{shift}",
            "c": self.pick(":", ":", "::-1"),
        }[axis]

    def leaf(self, shape):
        known = [name for name, own in self.arrays.items() if own == shape]
        if known and self.random.random() < 0.6:
            return self.pick(*known)
        x = self.pick(*self.tensors)
        if "1" in shape:
            index = ", ".join("None" if axis == "1" else ":" for axis in shape)
            return f"{self.leaf(shape.replace('1', ''))}[{index}]"
        if shape == "":
            return self.pick(f"{x}[r.start, -1]", f"{x}[r.stop - 1, 0]", "ids[r.start]")
        if shape == "r":
            return self.pick(f"{x}[{self.index('r')}, -1]", "r.index", "ids[r]")
        if len(shape) == 1:
            counted = "tw.arange(C)" if shape == "c" else "k.index"
            return self.pick(f"w[0, {self.index(shape)}]", counted)
        if shape[0] == "r" and shape[1] != "r":
            return f"{x}[{self.index('r')}, {self.index(shape[1])}]"
        if "r" not in shape:
            return f"w[{self.index(shape[0])}, {self.index(shape[1])}]"
        return f"{self.leaf(shape[::-1])}.T"

    def array(self, shape, depth=3):
        if depth == 0:
            return self.leaf(shape)

        def sub(shape=shape):
            return self.array(shape, self.random.randrange(depth))

        def other():
            ones = "".join(self.pick(axis, "1") for axis in shape)
            return self.pick(
                self.integer, sub, lambda: sub(ones), lambda: sub(shape[1:])
            )

        options = [
            lambda: f"({sub()} {self.pick('+', '-', '*')} {other()})",
            lambda: f"({other()} - {sub()})",
            lambda: f"({sub()} {self.pick('//', '%')} {self.pick(2, -3)})",
            lambda: f"tw.{self.pick('maximum', 'minimum')}({sub()}, {other()})",
            lambda: f"tw.where({sub()} > {other()}, {sub()}, {other()})",
            lambda: f"{self.pick('abs', 'tw.sign', '-')}({sub()})",
            lambda: f"{sub()}.astype(tw.{self.pick(*DTYPES)})",
            lambda: f"({sub()} if {self.integer()} > 1 else {sub()})",
        ]
        spare = [axis for axis in "rc" + "k" * self.has_inner_span if axis not in shape]
        how = self.pick("sum", "max", "min", "argmax", "argmin", "count_nonzero")
        if len(shape) < 2 and "1" not in shape:
            at = self.random.randint(0, len(shape))
            wider = shape[:at] + self.pick(*spare) + shape[at:]
            index = ":, " * at + self.pick("0", "-1")
            options += [lambda: f"tw.{how}({sub(wider)}, axis={at})"] * 3
            options += [lambda: f"{sub(wider)}[{index}]"]
        if shape in ("r1", "1c"):
            kept = shape.index("1")
            options += [
                lambda: f"tw.{how}({sub('rc')}, axis={kept}, keepdims=True)"
            ] * 3
        if shape and "1" not in shape:
            along = self.random.randrange(len(shape))
            inner = self.pick(*spare, "c")
            options += [
                lambda: f"tw.cumulative_sum({sub()}, axis={along})",
                lambda: f"tw.roll({sub()}, {self.integer()}, axis={along})",
                lambda: (
                    f"({sub(shape[:-1] + inner)} % 5 @ ({sub(inner + shape[-1])} % 5))"
                ),
            ]
        if len(shape) == 2:
            options += [lambda: f"{sub(shape[::-1])}.T", lambda: f"tw.tril({sub()})"]
        if shape.endswith("c"):
            cut = self.pick(1, -1, "n", "C // 2")
            options += [
                lambda: (
                    f"tw.concat([{sub()}[..., {cut}:], {sub()}[..., :{cut}]], axis=-1)"
                )
            ]
        return self.pick(*options)

    def emit(self, level, line):
        self.lines.append("    " * level + line)

    def block(self, level, in_loop, ints=()):
        """What it names is not used after it."""
        saved = dict(self.arrays), list(self.ints)
        self.ints += ints
        for _ in range(self.random.randint(1, 3)):
            self.statement(level, in_loop)
        self.arrays, self.ints = saved

    def assignment(self, level):
        name = self.pick(*self.arrays)
        value = self.array(self.arrays[name])
        self.emit(level, f"{name} = ({self.pick('', name + ' + ')}{value}) % 17 - 8")

    def statement(self, level, in_loop):
        kind = self.random.randrange(10 if level < 5 else 4)
        name = next(self.names)
        if kind == 0:
            shape = self.pick("rc", "r1", "c", "r", "")
            self.emit(level, f"{name} = {self.array(shape)} % 17 - 8")
            self.arrays[name] = shape
        elif kind == 1:
            self.emit(level, f"{name} = {self.integer()} % 7")
            self.ints.append(name)
        elif kind == 2 and in_loop:
            self.emit(level, f"if {self.condition()}:")
            self.assignment(level + 1)
            self.emit(level + 1, self.pick("break", "continue"))
        elif kind == 5:
            self.emit(level, f"if {self.condition()}:")
            self.block(level + 1, in_loop)
            if self.random.random() < 0.5:
                self.emit(level, "else:")
                self.block(level + 1, in_loop)
        elif kind == 6:
            trips = self.pick("2", "n", f"{self.integer()} % 4", "C, 0, -3")
            self.emit(level, f"for {name} in range({trips}):")
            self.block(level + 1, True, [name])
        elif kind == 7:
            self.emit(level, f"{name} = {self.integer()} % 4")
            self.emit(level, f"while {name} > 0:")
            self.emit(level + 1, f"{name} -= 1")
            self.block(level + 1, True, [name])
        elif kind == 8 and not self.has_inner_span and self.spans < 2:
            self.has_inner_span, self.spans = True, self.spans + 1
            self.emit(level, f"for k in {self.tiles('C')}:")
            self.block(level + 1, True, ["k.start", "len(k)"])
            self.has_inner_span = False
        else:
            self.assignment(level)

    def tiles(self, extent):
        bounds = self.pick(extent, extent, f"1, {extent}", f"{extent} - 1")
        return f"tw.tiles({bounds}, size={self.pick(1, 3, 4, 8, 16)})"

    def kernel(self, result):
        self.emit(1, f"{result} = tw.zeros((R, C), tw.{self.pick(*DTYPES)})")
        self.emit(1, f"for r in {self.tiles('R')}:")
        self.arrays, self.spans = {}, 0
        self.ints = ["n", "R", "C", "r.start", "r.stop", "len(r)"]
        self.emit(2, f"a, b = {self.array('rc', 1)} % 9, {self.array('r1', 1)} % 9")
        self.arrays = {"a": "rc", "b": "r1"}
        for _ in range(self.random.randint(1, 4)):
            self.statement(2, False)
        value = f"(a + b + {self.array('rc')}) % 19"
        store = self.pick(
            f"{result}[r, :] = {value}",
            f"{result}[r - 1, ::-1] += {value}",
            f"{result}[R - 1 - r.index] = {value}",
            f"tw.store({result}[r], {value}, where=a > b)",
            f"tw.atomic_add({result}[ids[r], :], {value})",
        )
        self.emit(2, store)
        self.tensors.append(result)

    def source(self):
        self.emit(0, "def op(x, w, ids, n):")
        self.emit(1, "R, C = x.shape")
        results = ["y", "z"][: self.pick(1, 1, 2)]
        for result in results:
            self.kernel(result)
        self.emit(1, f"return {', '.join(results)},")
        return "\n".join(self.lines) + "\n"

    def arguments(self):
        rng = np.random.default_rng(self.random.getrandbits(32))
        rows, columns = self.pick(0, 1, 5, 8, 13, 19), self.pick(1, 2, 7, 8, 11)
        x = rng.integers(-4, 5, (rows, columns)).astype(self.pick(*DTYPES))
        w = rng.integers(-4, 5, (columns, columns)).astype(self.pick(*DTYPES))
        return x, w, rng.integers(-1, rows + 1, rows), self.random.randrange(4)


class _Span:
    def __init__(self, start, stop):
        self.start, self.stop, self.index = start, stop, np.arange(start, stop)

    def __add__(self, shift):
        return _Span(self.start + shift, self.stop + shift)

    def __sub__(self, shift):
        return self + -shift

    def __len__(self):
        return self.stop - self.start


class _Read(np.ndarray):
    """An array that knows where in a tensor it was read."""

    place = None

    def __iadd__(self, other):
        return self + other


class _Tensor:
    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def locate(self, index):
        """Each element's flat position, and whether it is inside the tensor."""
        items = index if isinstance(index, tuple) else (index,)
        flat, inside = np.int64(0), np.True_
        for item, n in itertools.zip_longest(items, self.shape, fillvalue=slice(None)):
            at = np.arange(n)[item] if isinstance(item, (int, slice)) else item
            at = at.index if isinstance(at, _Span) else np.asarray(at)
            flat = np.add.outer(flat * n, at)
            inside = np.logical_and.outer(inside, (at >= 0) & (at < n))
        return flat, inside

    def __getitem__(self, index):
        flat, inside = self.locate(index)
        padded = np.append(self.array, 0).astype(self.array.dtype)
        read = np.asarray(padded[np.where(inside, flat, -1)]).view(_Read)
        read.place = self, index
        return read

    def __setitem__(self, index, value):
        _NumPy.store(self[index], value)


class _NumPy:
    """What `tw` stands for in the oracle."""

    def __getattr__(self, name):
        return getattr(np, name)

    @staticmethod
    def zeros(shape, dtype):
        return _Tensor(np.zeros(shape, dtype))

    @staticmethod
    def tiles(*bounds, size):
        stop = bounds[-1]
        return [_Span(at, min(at + size, stop)) for at in range(*bounds)[::size]]

    @staticmethod
    def store(read, value, where=True):
        tensor, index = read.place
        flat, inside = tensor.locate(index)
        tensor.array.flat[flat[inside & where]] = value[inside & where]

    @staticmethod
    def atomic_add(read, value):
        tensor, index = read.place
        flat, inside = tensor.locate(index)
        np.add.at(tensor.array.reshape(-1), flat[inside], value[inside].astype(int))


def expected(source, arguments):
    names = {"tw": _NumPy()}
    exec(source, names)
    given = [_Tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
    return [result.array for result in names["op"](*given)]
