"""What an op cannot say. Each error must give the place, and lead to the fix."""

import re
import textwrap

import pytest

import tilewright as tw
from lang import define, floats, ints

HOST = "@tw.op\ndef op(x, ids, n):\n    y = tw.empty_like(x)\n"
KERNEL = HOST + "    for t in tw.tiles(x.shape[0]):\n        v = x[t, :]\n"

# In each, `$` marks the place of the error.
IN_A_KERNEL = {
    "y[t] = $v[v > 0]": "choose with tw.where",
    "y[t] = $v if v > 0 else 0": "use tw.where to choose by element",
    "y[t] = $v + x[:, :]": "index both with the same span",
    "$y[t] = v.sum(axis=1)": "keepdims=True",
    "y[t] = $v.sum(dim=1)": "write axis=",
    "y[t] = $v.sum(axis=2)": "axis 2 is out of range",
    "y[t] = $v.sum(axis=n)": "pass it in a tuple",
    "y[t] = $tw.relu(v)": "write tw.maximum(x, 0)",
    "y[t] = $v.float()": "write x.astype(tw.float32)",
    "y[t] = $x.size(0)": "write x.shape[axis]",
    "y[t] = $np.exp(v)": "use tw.exp",
    "y[t] = $max(v)": "use tw.max",
    "y[t] = $tw.exp(v, 1)": "exp() takes 1",
    "y[t] = $v << 1": "takes integers",
    "y[t] = $2 ** n": "write 1 << n",
    "y[t] = v / $2 ** 64": "does not fit",
    "y[t] = $v.astype(tw.float16) * 1e6": "too large for float16",
    "y[t] = $tw.where(v > 0, tw.int8(v), 200)": "200 does not fit in int8",
    "y[t] = $n > 5 and (k := 7)": "assign before it",
    "for i in range(n):\n    pass\ny[t] = $i": "has no value after its loop",
    "y[t] = $v.reshape(-1)": "must keep its place",
    "y[t] = $v[1:]": "shift the span",
    "y[t] = x[$t * 2]": "use its '.index'",
    "y[t] = $x[t, :ids[0]]": "loop over tw.tiles(start, stop)",
    "y[t] = $x[t, 1.5]": "divide with '//'",
    "y[t] = $x[t, :, :]": "has 2 axes",
    "y[t] = $x[t, [0, 1]]": "tw.asarray",
    "y[t] = $tw.empty((t, 4))": "use tw.zeros",
    "y[t] = $tw.concat([v, v])": "along a span",
    "y[t] = $tw.unstack(v, axis=1)[0]": "assert x.shape[1] == 4",
    "y[t] = tw.reduce(lambda a, b: a + $x[0, 0], v, 0)": "can only do arithmetic",
    "y[t] = $tw.reduce(lambda a, b: v, v, 0)": "combines single elements",
    "y[t] = $undefined": "'undefined' is not defined",
    "y[t] = ${1: 2}": "a dict is not supported",
    "$y[0] = v.sum(0)": "use tw.atomic_add",
    "$y[ids[t]] += v": "use tw.atomic_add",
    "$y += 1": "use tw.atomic_add",
    "$v[0] = 1": "give all the indices at once",
    "$v[0] += 1": "give all the indices at once",
    "$tw.atomic_xor(y[t], v)": "integers of 16 bits or more",
    "y[t] = $tw.sort(v, axis=2)": "axis 2 is out of range",
    "y[t] = $tw.random.normal(0, v)": "must be an integer",
    "$tw.store(y[t], v, mask=v > 0)": "write where=",
    "$assert v > 0, f'{v}'": "cannot show a value",
    "$if n > 1:\n    return": "use 'continue'",
    "for k in tw.tiles(4):\n    w = x[t, k]\ny[t] = $w": "give it one before the loop",
    "a = 0\nfor k in tw.tiles(4):\n    a = $a + x[t, k]": "reduce it along the loop's",
    "if n > 1:\n    w = v\ny[t] = $w": "before the 'if'",
    "$while True:\n    pass": "would never end",
    "$with x:\n    pass": "'with' is not supported",
}

ON_THE_HOST = {
    "y = $x * 2": "must be inside a kernel",
    "z = $x[0, 0]": "read it inside the loop",
    "z = $x.reshape(2, 6)": "merging neighbouring axes",
    "z = $tw.zeros(math.ceil(n / 2))": "use tw.cdiv",
    "$return 3": "an op returns tensors",
    "$return y.T": "return the tensor that was allocated",
    "$if n > 1:\n    return tw.zeros(3)": "allocate the result before the 'if'",
    "s = 0\nfor t in tw.tiles(3):\n    $s += x[t].sum()": "tw.atomic_add",
    "for t in tw.tiles(3):\n    v = x[t]\ny = $v": "store it in a tensor",
    "$for t in tw.tiles(3):\n    break": "end one trip with 'continue'",
    "$for i in range(n):\n    break": "cannot have a 'break'",
    "$while n > 0:\n    n -= 1": "use 'for' over a range",
    "while True:\n    $pass": "this op is too long",
    "a = ()\nfor _ in tuple(range(60)):\n    a = $(a, a)": "use a tensor",
    "a = [1]\n$a.append(2)": "items += [item]",
    "$import os": "import at the top of the file",
}

CASES = [(KERNEL, 8, *case) for case in IN_A_KERNEL.items()]
CASES += [(HOST, 4, *case) for case in ON_THE_HOST.items()]


def run(start, indent, body):
    source = start + textwrap.indent(body, " " * indent) + "\n    return y\n"
    return define(source)["op"](floats(3, 4), ints(0, 3, 3), 2)


@pytest.mark.parametrize(
    ("start", "indent", "body", "words"), CASES, ids=[case[2] for case in CASES]
)
def test_refusal(start, indent, body, words):
    *earlier, last = body.partition("$")[0].split("\n")
    line, column = start.count("\n") + len(earlier) + 1, indent + len(last) + 1
    with pytest.raises(tw.CompileError) as caught:
        run(start, indent, body.replace("$", ""))
    first = str(caught.value).splitlines()[0]
    assert re.match(rf"<cell-\w+>:{line}:{column}: error: ", first)
    assert words in first
    assert not re.search(r"tile<|view<|%\w|\b[fi](32|64)\b", first)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y[t] = x[t, 7, None]", "index 7 is out of range for an axis of length 4"),
        ("y[t] = x[t, n : n + 4]", "the slice 2:6 does not fit"),
        ("y[t] = v[:, -3 * n, None]", "index -6 is out of range"),
        ("y[t, :3] = v.reshape(t, n, n + 1)[:, 0]", "extent 6 .* but has 4"),
    ],
)
def test_refusal_at_the_call(body, words):
    with pytest.raises(tw.ArgumentError, match=words):
        run(KERNEL, 8, body)


def test_functions_need_an_op():
    with pytest.raises(tw.Error, match="only in an op"):
        tw.exp(1.0)
