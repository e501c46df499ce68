"""tw grad, and tw aot --grad."""

import numpy as np
import pytest

SCALE = """\
tile.op @scale<T in [f32, f64]>(%x: view<N x T>, %by: f32) -> (%y: view<N x T>)
    grid(cdiv(N, 4)) {
  %v = load %x[program_id(0) * 4] : tile<4 x f32>
  store %v * %v * %by, %y[program_id(0) * 4]
}
"""


def test_the_backward_is_an_op_file(tw):
    (tw.folder / "scale.mlir").write_text(SCALE)
    np.save(tw.folder / "x.npy", np.arange(6, dtype=np.float32))
    tw("grad scale.mlir --wrt x,by --set T=f32 -o backward.mlir")
    tw(
        "run backward.mlir --in x=x.npy --in by=3 --in d_y=ones "
        "--out d_x=dx.npy --out d_by=dby.npy"
    )
    assert np.load(tw.folder / "dx.npy").tolist() == [0, 6, 12, 18, 24, 30]
    assert np.load(tw.folder / "dby.npy") == 55
    assert "scale_backward_backward" in tw("grad backward.mlir").stdout


def test_an_unknown_input(tw):
    (tw.folder / "scale.mlir").write_text(SCALE)
    assert "no input of floats is named 'z'" in tw.error("grad scale.mlir --wrt z")


def test_a_bundle_has_the_backward(tw):
    (tw.folder / "scale.mlir").write_text(SCALE)
    tw("aot scale.mlir --grad --set T=f32 -o out")
    assert "scale_scale_backward(" in (tw.folder / "out/scale.h").read_text()
    assert "scale_gradient" in (tw.folder / "out/manifest.json").read_text()


def with_launch(tw, arguments, outputs="%dx: view<N x f32>"):
    (tw.folder / "step.mlir").write_text(
        f"{SCALE}tile.op @step(%x: view<N x f32>, %dy: view<N x f32>)"
        f" -> ({outputs}) {{\n  launch gradient {arguments}\n}}\n"
    )
    return "run step.mlir --op step --in x=ones:3 --in dy=ones"


def test_an_op_file_launches_a_backward(tw):
    outputs = "%dx: view<N x f32>, %dby: view<f32>"
    line = with_launch(tw, "@scale(%x, 2.5, %dy) -> (%dx, %dby)", outputs)
    tw(line, "--out", "dx=dx.npy", "--out", "dby=dby.npy")
    assert np.load(tw.folder / "dx.npy").tolist() == [5, 5, 5]
    assert np.load(tw.folder / "dby.npy") == 3
    line = with_launch(
        tw, "@scale(%x, by = 2.5, d_y = %dy) -> (d_by = %dby)", "%dby: view<f32>"
    )
    tw(line, "--out", "dby=alone.npy")
    assert np.load(tw.folder / "alone.npy") == 3


def test_an_op_that_only_launches_a_backward_is_its_kernel(tw):
    ptx = tw("compile geglu --op geglu_backward --set BLOCK=512").stdout
    assert ".entry tw_geglu_backward(" in ptx


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("@scale(%x, 2.5) -> (%dx)", "the backward of @scale has 3 input(s)"),
        ("@scale(%x, 2.5, %dy)", "asks for no gradient"),
        ("@scale(none, 2.5, %dy) -> (%dx)", "%x of @scale_backward cannot be left out"),
        ("@scale(%x, 2.5, %dy) -> (%x)", "step.mlir:7"),
        ("@step(%x, %dy, %dy) -> (%dx)", "no op @step is defined before"),
    ],
)
def test_a_wrong_launch_of_a_backward(tw, arguments, message):
    assert message in tw.error(with_launch(tw, arguments))
