"""Every op on every kind of GPU, as far as the mock driver can tell.

The mock refuses what the real driver would: code of a newer architecture, too much
shared memory, and a cluster or a memory pool that the device does not have.
"""

import json
import re

import pytest

from aot_speed import OPS, commands, write_inputs
from twcli import ROOT

# The profiles of test/runtime/MockDriver.h, and the code that each should get.
DEVICES = {
    "A100": "sm_80",
    "A10": "sm_86",
    "Orin": "sm_87",
    "L4": "sm_89",
    "H100": "sm_90a",
    "H100-slice": "sm_90a",
    "H100-virtual": "sm_90a",
    "B200": "sm_100",
    "B300": "sm_103",
    "RTX5090": "sm_120",
    "GB10": "sm_121",
    "future": "sm_121",
}

TUTORIAL = {
    "add": "N=100000",
    "softmax": "B=2,D=131072",
    "layer_norm": "B=2,D=32768",
    "linear_relu": "M=512,N=512,K=512",
    "attention": "B=1,H=2,N=512,D=128",
}

PRODUCT = "matmul --op matmul --set T=bf16,M=4096,N=4096,K=512"
WIDE_ROWS = "rms_gate_norm --op rms_gate_norm --set T=f32,D=131072"


def on(mock, device):
    mock.env["MOCK_GPU"] = device
    return mock


def launches(mock, line):
    return mock.counters(f"run {line} --random --device cuda")["launches"]


def smaller(call):
    """The mock computes nothing, so only the making of inputs would take time."""
    return re.sub(r"\b(N=\d0)000000\b|\b(B|OUTER)=\d+", shrink, call)


def shrink(size):
    return f"{size[1]}000" if size[1] else f"{size[2]}=2"


@pytest.mark.parametrize("device", DEVICES)
def test_every_library_op_launches(mock, device):
    write_inputs(mock.folder)
    for name in OPS:
        _, file, call = commands(name)
        line = f"{file} {smaller(call)}"
        # A product of f32 needs the most shared memory.
        for each in {line, line.replace("T=bf16", "T=f32").replace("T=f16", "T=f32")}:
            assert launches(on(mock, device), each), each


@pytest.mark.parametrize("device", DEVICES)
def test_every_tutorial_kernel_launches(mock, device):
    files = sorted((ROOT / "examples/tutorial").glob("*.mlir"))
    assert {file.stem for file in files} == set(TUTORIAL)
    for file in files:
        (mock.folder / file.name).write_text(file.read_text())
        assert launches(on(mock, device), f"{file.name} --set {TUTORIAL[file.stem]}")


@pytest.mark.parametrize(("device", "arch"), DEVICES.items())
def test_native_is_the_device(mock, device, arch):
    assert f".target {arch}\n" in on(mock, device)("compile copy --arch native").stdout


def test_native_needs_a_gpu(tw):
    assert "'native' is that of this machine's GPU" in tw.error(
        "compile copy --arch native"
    )


def test_an_a100_uses_all_its_shared_memory(mock):
    def shared(arch):
        text = on(mock, "A100")(f"explain {PRODUCT} --arch {arch} --ptxas none").stdout
        return max(map(int, re.findall(r"(\d+) bytes of shared memory", text)))

    assert shared("sm_80") <= 99 * 1024 < shared("native") <= 163 * 1024


def test_says_when_a_product_loses_wgmma(tw):
    assert "sm_90 has no wgmma" in tw(f"compile {PRODUCT}").stderr
    for line in (f"{PRODUCT} --arch sm_90a", f"{PRODUCT} --arch sm_120", "copy"):
        assert tw(f"compile {line}").stderr == ""


def test_a_bundle_passes_over_what_does_not_fit(mock):
    mock(f"aot {PRODUCT} --arch sm_80,sm_90 -o both")
    mock(f"aot {PRODUCT} --arch sm_90 -o hopper")
    sizes = "--set T=bf16,M=4096,N=4096,K=512"
    for device in set(DEVICES) - {"future"}:
        assert launches(on(mock, device), f"both {sizes}"), device
    message = on(mock, "RTX5090").error(f"run hopper {sizes} --random --device cuda")
    assert "for sm_120 with 99 KiB of shared memory; it has sm_90 with" in message


def test_a_bundle_needs_no_cluster_that_a_gpu_may_lack(mock):
    mock(f"aot {WIDE_ROWS} -o out")
    entries = json.loads((mock.folder / "out/manifest.json").read_text())["entries"]
    assert entries[0]["config"]["cluster"] == 16
    for device in ("H100", "H100-slice", "RTX5090", "future"):
        assert launches(on(mock, device), "out --set B=2,D=131072"), device
