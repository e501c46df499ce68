"""tw tune, bench and cache, with real PTX on the mock driver."""

import json
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

import twcli

CALL = "copy --set N=4096,warps=4"
SCALE = """\
tile.op @scale(%x: view<N x f32>) -> (%y: view<N x f32>) grid(N) {
  %v = load %x[program_id(0)] : tile<1 x f32>
  store %v * 2.0, %y[program_id(0)]
}
"""


@pytest.mark.parametrize("command", ["tune", "bench"])
def test_needs_a_gpu(tw, command):
    assert "cannot load the CUDA driver" in tw.error(f"{command} {CALL}")
    assert "needs a GPU" in tw.error(f"{command} {CALL} --device cpu")


def test_tune_reports_progress_and_writes_a_file(mock):
    result = mock(f"tune {CALL} -o tuning.json")
    assert "[1/" in result.stderr
    assert result.stdout.startswith("copy BLOCK=")
    mock("tune copy --set N=100000,warps=4 -o tuning.json")
    winners = json.loads((mock.folder / "tuning.json").read_text())["winners"]
    assert sorted(winner["sizes_up_to"]["N"] for winner in winners) == [4096, 131072]


def test_second_process_neither_compiles_nor_tunes(mock):
    mock.env["TILEWRIGHT_TUNING"] = "first-use"
    first = mock.counters(f"run {CALL} --random")
    assert first["compiles"] > 1
    assert first["tunings"] == 1
    second = mock.counters(f"run {CALL} --random")
    assert second == {"compiles": 0, "tunings": 0, "cache_hits": 2, "launches": 1}
    assert mock.counters(f"tune {CALL} --retune")["tunings"] == 1
    # Another GPU shares the source, but not the code or the winner.
    assert mock.counters(f"run {CALL} --random --device cuda:1")["tunings"] == 1


@pytest.mark.parametrize(
    ("settings", "config"),
    [
        ("B=32,D=8192", "warps=4,cluster=4"),
        ("B=33,D=8192", "warps=16,cluster=1"),
        ("B=32,D=4096", "warps=8,cluster=1"),
        ("B=32,D=8192,warps=16", "warps=16,cluster=1"),
        ("B=32,D=8192,cluster=1", "warps=16,cluster=1"),
    ],
)
def test_a_few_large_programs_are_spread(mock, settings, config):
    assert config in mock(f"bench rms_gate_norm --set {settings} --rounds 1").stdout


def test_unknown_tuning_mode(mock):
    mock.env["TILEWRIGHT_TUNING"] = "always"
    assert "off, first-use or explicit" in mock.error(f"run {CALL} --random")


def test_check_catches_a_wrong_result(mock):
    assert "where the interpreter has" in mock.error(f"run {CALL} --random --check")


@pytest.mark.parametrize("mode", ["", "--graph"])
def test_bench(mock, mode):
    result = mock(f"bench {CALL} --json {mode}")
    report = json.loads(result.stdout)
    assert report["bytes"] == 2 * 4096 * 4
    # The mock's kernels take 2 microseconds.
    assert report["us"] == report["copy_kernel_us"] == pytest.approx(2)
    assert "GB/s" in result.stderr
    assert "device copy" in result.stderr


def test_cache_shows_and_clears(mock):
    mock(f"run {CALL} --random")
    assert "kernels: 1\n" in mock("cache").stdout
    assert "kernels: 0\n" in mock("cache --clear").stdout
    assert mock.counters(f"run {CALL} --random")["compiles"] == 1
    for name in ("TILEWRIGHT_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        mock.env.pop(name, None)
    assert "the cache is off" in mock("cache").stdout
    assert mock.counters(f"run {CALL} --random")["launches"] == 1


def test_corrupt_entry_or_edited_source_compiles_again(mock):
    source = mock.folder / "scale.mlir"
    source.write_text(SCALE)
    line = "run scale.mlir --in x=ones:8"
    assert [mock.counters(line)["compiles"] for _ in range(2)] == [1, 0]
    (entry,) = mock.folder.glob("cache/*/*.code")
    entry.write_bytes(entry.read_bytes().replace(b".entry", b".exit "))
    assert [mock.counters(line)["compiles"] for _ in range(2)] == [1, 0]
    source.write_text(SCALE.replace("2.0", "3.0"))
    assert mock.counters(line)["compiles"] == 1


def test_edited_helper_compiles_again(mock):
    helper = "tile.func @by() -> f32 { yield 2.0 }"
    source = 'tile.import "by.mlir"\n' + SCALE.replace("2.0", "@by()")
    (mock.folder / "scale.mlir").write_text(source)
    compiles = []
    for factor in ("2.0", "2.0", "3.0", "2.0"):
        (mock.folder / "by.mlir").write_text(helper.replace("2.0", factor))
        compiles.append(mock.counters("run scale.mlir --in x=ones:8")["compiles"])
    assert compiles == [1, 0, 1, 0]


def test_another_build_of_the_compiler_compiles_again(mock):
    line = f"run {CALL} --random"
    assert [mock.counters(line)["compiles"] for _ in range(2)] == [1, 0]
    library = bytearray((twcli.BIN.parent / "lib/libtilewright.so").read_bytes())
    build_id_note = struct.pack("<III4s", 4, 20, 3, b"GNU")
    library[library.index(build_id_note) + len(build_id_note)] ^= 1
    other = mock.folder / "libtilewright.so"
    other.write_bytes(library)
    mock.env["LD_LIBRARY_PATH"] = str(mock.folder)
    assert [mock.counters(line)["compiles"] for _ in range(2)] == [1, 0]
    other.unlink()


def test_sixteen_processes_share_a_cache(mock):
    with ThreadPoolExecutor(16) as pool:
        totals = list(pool.map(mock.counters, [f"run {CALL} --random"] * 16))
    assert all(each["compiles"] + each["cache_hits"] == 1 for each in totals)
    assert len(list(mock.folder.glob("cache/*/*"))) == 1
