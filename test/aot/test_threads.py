"""The C API on a thread with a small stack, and interrupting a call."""

from pathlib import Path

import pytest

import twcli
from oversized import OVERSIZED, chain, deepest, kernel, write

SIGNATURE = "(%x: view<N x f32>, %b: i1) -> (%y: view<N x f32>)"
STORE = "store %v, %y[0]"


def in_blocks(depth, body):
    return "if %b {" * depth + body + "}" * depth


def deepest_inlined():
    helper = "tile.func @h(%v: tile<8 x f32>, %y: view<N x f32>, %b: i1) "
    helper += "{" + in_blocks(63, STORE) + "}"
    return kernel(in_blocks(63, "call @h(%v, %y, %b)"), 8, before=helper)


def deepest_launches():
    first = kernel(STORE).replace("@f", "@h0")
    body = in_blocks(4, "launch @h{j}(%x, %b) -> (%y)").replace("if %b {", "if %b {{")
    step = "tile.op @h{i}" + SIGNATURE + " {{" + body + "}" * 6
    return chain(15, first, step).replace("@h15", "@f")


def deepest_host_body():
    check = "check gt(N" + " + N" * 190 + ', 0), "x is empty"\n'
    body = in_blocks(63, check + "launch @h(%x, %b) -> (%y)")
    return kernel(STORE).replace("@f", "@h") + f"tile.op @f{SIGNATURE} {{{body}}}"


DEEPEST = [deepest, deepest_inlined, deepest_launches, deepest_host_body]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("threads") / "threads"
    source, lib = Path(__file__).with_name("threads.c"), twcli.BIN.parent / "lib"
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltilewright", "-pthread"]
    twcli.run("cc", f"-I{twcli.ROOT}/runtime/include", source, *link, "-o", built)

    def run(tw, file, mode):
        return twcli.run(built, file, "f", mode, cwd=tw.folder, env=tw.env).stdout

    return run


@pytest.mark.parametrize("source", DEEPEST)
def test_deepest_ops(mock, program, source):
    write(mock.folder, source())
    assert program(mock, "op.mlir", "cpu") == "status 0, y[0] = 5, 0 polls\n"
    mock("aot op.mlir --op f --set N=8 -o out")
    for file in ("op.mlir", "out/manifest.json"):
        assert program(mock, file, "gpu") == "status 0, y[0] = 0, 0 polls\n"


@pytest.mark.parametrize("name", ["attribute", "expression", "inlined blocks"])
def test_op_files_that_nest_too_deep(tw, program, name):
    make, message = OVERSIZED[name]
    write(tw.folder, make())
    assert message in program(tw, "op.mlir", "cpu")


def test_callback_stops_a_call(tw, program):
    write(tw.folder, kernel(f"for %i = 0 to 1000000000000 {{ {STORE} }}", 8))
    status, message = program(tw, "op.mlir", "interrupt").splitlines()
    assert status.startswith("status 10,") and status.endswith(" 2 polls")
    assert message == "f was interrupted"
