"""tw grad, and tw aot --grad."""

import numpy as np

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
