"""The released op files, and what they could import from the library."""

import re

import pytest
import torch

import released
import tilewright
from formulas import FORMULAS
from released import LIBRARY, LIBRARY_OPS, PUBLIC_OPS


def check_values(name, load):
    for result, expected in FORMULAS[name](load):
        tolerance = 4e-3 if result.dtype == torch.float16 else 1e-4
        torch.testing.assert_close(result, expected, rtol=tolerance, atol=tolerance)


def on_todays_library(file, kinds):
    """The file's definitions of these kinds, renamed. It imports all the others."""
    kept = [each for each in released.definitions(file) if each.kind in kinds]
    text = "\n".join([*released.aliases(file), *(each.text for each in kept)])
    names = "|".join(each.name for each in kept)
    return f'tile.import "{file.name}"\n' + re.sub(rf"@({names})\b", r"@old_\1", text)


def helper_that_calls(helper):
    params, _, results = helper.signature.partition("->")
    count = len(results.split(",")) if results else 0
    args = ", ".join(re.findall(r"%\w+", params))
    body = f"call @{helper.name}{helper.symbols}({args})"
    if count:
        names = ", ".join(f"%result{i}" for i in range(count))
        body = f"{names} = {body}\nyield {names}"
    return f"tile.func @old_{helper.name}{helper.symbols}{helper.signature} {{{body}}}"


def ops_that_launch(op):
    """One for each choice of a type, since a launch needs only some choice to fit."""
    inputs, outputs = (
        ", ".join(re.findall(r"(%\w+):", part)) for part in op.signature.split("->")
    )
    lists = re.findall(r"\[(.*?)\]", op.symbols, re.DOTALL)
    for i in range(max((len(each.split(",")) for each in lists), default=1)):
        symbols = op.symbols
        for each in lists:
            choices = each.split(",")
            if not choices[0].isdigit():
                symbols = symbols.replace(f"[{each}]", f"[{choices[i % len(choices)]}]")
        yield (
            f"tile.op @old_{op.name}_{i}{symbols}{op.signature} "
            f"{{ launch @{op.name}({inputs}) -> ({outputs}) }}"
        )


@pytest.mark.parametrize("name", PUBLIC_OPS)
def test_op_file_compiles(tw, name):
    settings = "--set D=64" if name == "attention" else ""
    line = f"compile --arch sm_90a --op {name} {settings}"
    assert ".entry" in tw(line, PUBLIC_OPS[name]).stdout


@pytest.mark.parametrize("name", PUBLIC_OPS)
def test_op_file_gives_right_values(name):
    check_values(name, lambda op: tilewright.load(PUBLIC_OPS[op], op))


@pytest.mark.parametrize("name", LIBRARY_OPS)
def test_library_op_gives_right_values(name):
    check_values(name, lambda op: tilewright.load(PUBLIC_OPS[op].stem, op))


@pytest.mark.parametrize("name", LIBRARY_OPS)
@pytest.mark.parametrize(
    "kinds", [("op", "op private"), ("op",)], ids=["helpers", "private ops"]
)
def test_what_the_library_offers_means_the_same(name, kinds):
    def load(op):
        return tilewright.load(on_todays_library(PUBLIC_OPS[op], kinds), f"old_{op}")

    check_values(name, load)


@pytest.mark.parametrize("file", LIBRARY, ids=lambda file: file.stem)
def test_import_offers_every_definition_with_its_signature(file):
    """That includes what the library's file imported in turn."""
    for source in released.imported(file):
        parts = [f'tile.import "{file.name}"', *released.aliases(source)]
        for each in released.definitions(source):
            if each.kind == "func":
                parts.append(helper_that_calls(each))
            else:
                parts.extend(ops_that_launch(each))
        parts.append("tile.op @user() grid(1) {}")
        assert tilewright.load("\n".join(parts), "user").name == "user"


@pytest.mark.parametrize("imports_first", [True, False])
def test_a_users_names_are_free_whatever_the_library_adds(imports_first):
    own = """
    tile.func @cap_slope(%x: f32) -> f32 { yield 2.0 * %x }
    tile.op private @matmul_tiles(%x: view<2 x 2 x f32>) -> (%y: view<2 x 2 x f32>)
        grid(1) { store @cap_slope(load %x[0, 0] : tile<2 x 2 x f32>), %y[0, 0] }
    """
    imports = 'tile.import "matmul.mlir"\ntile.import "cross_entropy.mlir"\n'
    user = """
    tile.op @batched_matmul(%x: view<2 x 2 x f32>) -> (%y: view<2 x 2 x f32>) {
      %square = scratch : view<2 x 2 x f32>
      launch @matmul(%x, %x) -> (%square)
      launch @matmul_tiles(%square) -> (%y)
    }
    """
    text = (imports + own if imports_first else own + imports) + user
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert torch.equal(tilewright.load(text, "batched_matmul")(x), 2 * x @ x)
