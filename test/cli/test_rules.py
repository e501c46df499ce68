"""Rules that the manual states, at the edges where they are easy to break."""

import pytest

TWO_KERNELS = """
tile.op private @a() -> (%y: view<N x f32>) tune(BM in [32, 64]) grid(cdiv(N, BM)) {
  %v = let 0.0 : tile<BM x f32>
  store %v, %y[program_id(0) * BM]
}
tile.op private @b() -> (%y: view<N x f32>) tune(BM in [128, 256]) grid(cdiv(N, BM)) {
  %v = let 1.0 : tile<BM x f32>
  store %v, %y[program_id(0) * BM]
}
tile.op @f(%y: inout view<N x f32>) {
  launch @a() -> (%y)
  launch @b() -> (%y)
}
"""

LONG_LISTS = """
tile.op @f(%a: view<M x K x f64>, %b: view<K x N x f64>) -> (%c: view<M x N x f64>)
    tune(BM in [32, 64, 96, 128, 192, 256] = 256,
         BN in [32, 64, 96, 128, 192, 256] = 256, BK in [32, 64, 96, 128] = 128)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = let program_id(0) * BM
  %n = let program_id(1) * BN
  %s = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x BN x f64>) {
    %x = load %a[%m, %k] : tile<BM x BK x f64>
    %y = load %b[%k, %n] : tile<BK x BN x f64>
    yield dot(%x, %y, %acc)
  }
  store %s, %c[%m, %n]
}
"""


def write(tw, source):
    (tw.folder / "f.mlir").write_text(source)


def configs(tw, flags):
    lines = tw(f"compile f.mlir --list-configs {flags}").stdout.splitlines()
    return {line.split(",")[0] for line in lines}


def test_a_setting_may_name_its_kernel(tw):
    write(tw, TWO_KERNELS)
    assert configs(tw, "--set a.BM=64,b.BM=128") == {"a BM=64", "b BM=128"}
    assert configs(tw, "--set BM=32,b.BM=256") == {"a BM=32", "b BM=256"}
    assert configs(tw, "--kernel b --set BM=128") == {"b BM=128"}
    assert "write KERNEL.BM" in tw.error("compile f.mlir --set BM=128")
    assert "it has a.BM, a.warps" in tw.error("compile f.mlir --set c.BM=128")
    assert "b.BM is set twice" in tw.error("compile f.mlir --set b.BM=128,b.BM=256")
    tw("aot f.mlir --set b.BM=256 -o out")
    manifest = (tw.folder / "out/manifest.json").read_text()
    assert '"BM":256' in manifest and '"BM":128' not in manifest


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_120"])
def test_defaults_step_down_as_far_as_it_takes(tw, arch):
    write(tw, LONG_LISTS)
    assert "mma.sync" in tw(f"compile f.mlir --arch {arch}").stdout


@pytest.mark.parametrize("command", ["compile", "explain", "aot -o out"])
def test_launches_that_fan_out_are_walked_once(tw, command):
    source = "tile.op private @h0(%x: view<N x f32>) grid(1) {}\n"
    for level in range(1, 16):
        launches = f"  launch @h{level - 1}(%x)\n" * 6
        private = "private" if level < 15 else ""
        source += f"tile.op {private} @h{level}(%x: view<N x f32>) {{\n{launches}}}\n"
    write(tw, source)
    assert tw(f"{command} f.mlir").stdout


def test_the_interpreter_keeps_the_limit_on_a_grid(tw):
    write(tw, "tile.op @f(%n: i64 as K) grid(K, K, K) {}")
    message = tw.error("run f.mlir --device cpu --in n=4294967296")
    assert "is more than a GPU can launch; the limit is 140735340806145" in message
