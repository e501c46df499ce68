"""Bundles on a GPU: the examples, and agreement with the JIT."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import reference
import tilewright
from aot_speed import ATTENTION, OPS, PRODUCTS, commands, newest, write_inputs
from test_attention import TOLERANCE

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import twcli


@pytest.fixture
def tw(tmp_path):
    return twcli.Tw(tmp_path)


def export(tw, name, flags=""):
    """Writes the bundle "out". Returns the JIT's file and a call's flags."""
    write, file, call = commands(name)
    write_inputs(tw.folder)
    tw(f"{write} {flags}")
    return file, call


def results(tw, name, source, call):
    outputs = OPS[name][4].split()
    saves = [f"--out={output}={output}.npy" for output in outputs]
    tw(f"run {source} {call} --random --device cuda", *saves)
    return [(tw.folder / f"{output}.npy").read_bytes() for output in outputs]


def require(arch):
    capability = torch.cuda.get_device_capability()
    if (arch != "sm_80" and capability < (9, 0)) or (
        arch == "sm_90a" and capability != (9, 0)
    ):
        pytest.skip(f"needs a GPU that runs {arch}")


@pytest.mark.parametrize(
    ("name", "arch"), [(name, arch) for name in OPS for arch in ("sm_80", newest(name))]
)
def test_equals_the_jit_bit_for_bit(tw, name, arch):
    require(arch)
    file, call = export(tw, name, f"--arch {arch}")
    from_bundle = results(tw, name, "out", call)
    if arch == "sm_80" and file in PRODUCTS:
        # The GPU's own code, which the other tests hold against float64.
        assert_close(from_bundle, results(tw, name, file, call), file, "T=f32" in call)
    tw.env["TILEWRIGHT_ARCH"] = arch
    same = from_bundle == results(tw, name, file, call)
    assert same


def assert_close(files, expected_files, op_file, in_f32):
    for pair in zip(files, expected_files, strict=True):
        found, expected = (torch.from_numpy(np.load(io.BytesIO(f))) for f in pair)
        assert expected.any()
        if op_file in ATTENTION:
            # With other tiles, its probabilities are rounded otherwise.
            bound = TOLERANCE[torch.bfloat16] * expected.abs().max().item()
            torch.testing.assert_close(found, expected, rtol=0, atol=bound)
        else:
            bound = 1e-6 if in_f32 else 2e-3
            assert reference.relative_error(found, expected) < bound


def test_tuning_file_reaches_a_bundle(tw):
    call = "--set B=64,D=2048"
    config = tw(f"tune rms_gate_norm {call} -o tuning.json").stdout.strip()
    tw("cache --clear")
    tw(
        "aot rms_gate_norm --op rms_gate_norm --set T=f32,D=2048 --arch sm_80,sm_90 "
        "--tuning tuning.json -o out"
    )
    assert config in tw(f"bench out {call}").stdout


def test_cubins(tw):
    ptxas = Path(torch.__file__).parents[1] / "triton/backends/nvidia/bin/ptxas"
    if not ptxas.exists():
        pytest.skip("needs the ptxas that comes with Triton")
    flags = f"--arch sm_80,sm_90 --cubin --ptxas {ptxas}"
    file, call = export(tw, "copy", flags)
    same = results(tw, "copy", "out", call) == results(tw, "copy", file, call)
    assert same


def test_version_1_bundle_computes(device):
    op = tilewright.load(Path(__file__).parents[1] / "aot/v1/sample.twb")
    x = torch.randn(3000, device=device)
    assert torch.equal(op(x, 2.0), x * 4)


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """By architecture, a bundle of rms_gate_norm that serves every size."""
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    tw = twcli.Tw(tmp_path_factory.mktemp("bundles"))
    for archs in ("sm_80", "sm_80,sm_90"):
        tw(
            "aot rms_gate_norm --op rms_gate_norm --set T=f32",
            "--arch",
            archs,
            "-o",
            archs,
        )
    return {
        archs: tilewright.load(tw.folder / archs) for archs in ("sm_80", "sm_80,sm_90")
    }


def assert_normalized(y, x, gamma=1.5):
    expected = reference.rms_gate_norm(x.double(), gamma, 0.25)
    torch.testing.assert_close(y, expected.float(), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("archs", ["sm_80", "sm_80,sm_90"])
def test_serves_any_size_and_layout(bundles, archs, device):
    op = bundles[archs]
    for columns in (1, 3, 100, 8191, 8192, 262144, 3000001):
        x = torch.randn(3, columns, device=device)
        assert_normalized(op(x, 1.5, 0.25), x)
    base = torch.randn(6, 10, 512, device=device)
    for x in (base[..., 1:], base[::2, 1:], base.permute(2, 0, 1), base[:0]):
        assert_normalized(op(x, 1.5, 0.25), x)
    assert_normalized(op(base, torch.tensor(1.5, device=device), 0.25), base)
    with pytest.raises(tilewright.Error, match="for T=f16; it has T=f32"):
        op(base.half(), 1.5, 0.25)


def test_eight_threads_on_their_own_streams(bundles, device):
    op = bundles["sm_80,sm_90"]

    def work(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.randn(64, 500 << (number % 4), device=device)
            results = [op(x, float(number), 0.25) for _ in range(100)]
            assert_normalized(results[0], x, number)
            assert all(torch.equal(y, results[0]) for y in results)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_first_call_is_captured(bundles, device):
    op = bundles["sm_80,sm_90"]
    x = torch.zeros(8, 65536, device=device)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = op(x, 1.5, 0.25)
    x.normal_()
    graph.replay()
    assert_normalized(y, x)


def build_example(name, folder):
    source = twcli.ROOT / "examples" / name
    return twcli.build_project(source, folder / "out", twcli.install(folder))


@pytest.mark.parametrize(
    ("name", "program"), [("aot", "normalize"), ("bare-driver", "launch")]
)
def test_example(name, program, tmp_path):
    if name == "bare-driver" and torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("needs compute capability 9.0")
    assert twcli.run(build_example(name, tmp_path) / program).stdout.endswith("right\n")
