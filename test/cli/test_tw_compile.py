"""tw compile, and the command line itself."""

import json

import pytest

ARCHITECTURES = [f"sm_{n}" for n in (80, 86, 87, 89, 90, "90a", 100, 103, 120, 121)]

SCALE = """\
tile.op @scale(%x: view<N x f32>) -> (%y: view<N x f32>) grid(cdiv(N, 256)) {
  %i = let program_id(0) * 256
  %v = load %x[%i] : tile<256 x f32>
  store %v * 2.0, %y[%i]
}
"""


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_prints_ptx_with_no_driver(tw, arch):
    ptx = tw(f"compile rms_gate_norm --arch {arch} --set T=f32 --set D=8192").stdout
    assert f".target {arch}\n" in ptx
    assert ptx.count(".entry") == 1


@pytest.mark.parametrize(
    ("stage", "marker"), [("llvm", "define "), ("mlir", "tile.op"), ("thread", "nvvm.")]
)
def test_emits_earlier_stages(tw, stage, marker):
    assert tw(f"compile rms_gate_norm --set D=64 --emit {stage} -o out").stdout == ""
    assert marker in (tw.folder / "out").read_text()


def test_line_info_is_on_request(tw):
    assert ".loc\t" not in tw("compile copy").stdout
    assert ".loc\t" in tw("compile copy --line-info").stdout


def test_host_op_gives_each_kernel(tw):
    line = "compile rms_gate_norm --op rms_gate_norm_backward --set D=64"
    assert tw(line).stdout.count(".entry") == 3
    one = tw(line, "--kernel", "rms_gate_norm_scalars_backward")
    assert one.stdout.count(".entry") == 1
    tw(line, "-o", "kernels/")
    assert sorted(path.name for path in (tw.folder / "kernels").iterdir()) == [
        "rms_gate_norm_round.ptx",
        "rms_gate_norm_rows_backward.ptx",
        "rms_gate_norm_scalars_backward.ptx",
    ]


def test_lists_configs_that_keep_what_is_set(tw):
    lines = tw("compile copy --list-configs --set warps=4").stdout.splitlines()
    assert len(lines) > 1
    assert all(line.startswith("copy BLOCK=") and "warps=4" in line for line in lines)


def test_times_the_compiler(tw):
    report = json.loads(tw("bench copy --compile-time --json --set warps=4").stdout)
    assert report["variants"] > 1
    assert 0 < report["median_ms"] <= report["max_ms"]


def test_reads_untidy_files_as_clean_ones(tw):
    (tw.folder / "scale.mlir").write_text(SCALE)
    untidy = "\ufeff// größer ×2\n" + SCALE.replace("  ", "\t")  # noqa: RUF001
    (tw.folder / "my op.mlir").write_bytes(untidy.replace("\n", "\r\n").encode())
    assert tw("compile", "my op.mlir").stdout == tw("compile scale.mlir").stdout


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [("store", "store (", "bad.mlir:4:"), ("tile<256", "tile<M", "bad.mlir:3:")],
)
def test_source_errors_have_their_place(tw, old, new, place):
    (tw.folder / "bad.mlir").write_text(SCALE.replace(old, new))
    message = tw.error("compile bad.mlir")
    assert message.startswith(place)
    assert "error:" in message


def test_tile_too_large(tw):
    (tw.folder / "big.mlir").write_text("""\
tile.op @big(%x: view<N x N x f32>) -> (%y: view<N x N x f32>) grid(1) {
  %v = load %x[0, 0] : tile<8192 x 8192 x f32>
  %a = reduce add %v along 0
  %b = reduce add %v along 1
  store %v * %a * %b, %y[0, 0]
}""")
    assert "big.mlir:2:8: error: this tile needs" in tw.error("compile big.mlir")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "subcommand is required"),
        ("compile", "FILE is required"),
        ("compile missing.mlir", "missing.mlir"),
        ("compile copy --arch sm_70", "one of sm_80, sm_86, "),
        ("compile copy --emit sass", "--emit"),
        ("compile copy --op paste", "no op 'paste'; it has copy"),
        ("compile copy --kernel paste", "launches no kernel 'paste'"),
        ("compile copy --set T=f8", "T must be one of f32, f16"),
        ("compile copy --set N=-1", "N must be a size"),
        ("compile copy --set M=1", "no setting 'M'"),
        ("compile copy -o nowhere/out.ptx", "cannot write 'nowhere/out.ptx'"),
        ("compile rope --set D=3", "launches no kernel with these settings"),
    ],
)
def test_bad_command_lines(tw, line, message):
    assert message in tw.error(line)
