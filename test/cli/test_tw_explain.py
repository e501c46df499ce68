import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest

from twcli import ROOT

TUTORIAL = ROOT / "examples" / "tutorial"


def remarks(text, source):
    """What is said under the line that holds `source`."""
    found = re.search(rf"^\S.*{re.escape(source)}.*\n((?:    .*\n)+)", text, re.M)
    assert found, text
    return found[1]


def explain(tw, name, flags):
    return tw(f"explain {flags}", TUTORIAL / f"{name}.mlir").stdout


@pytest.mark.parametrize(
    ("width", "said"),
    [
        (8192, "vectors of 4 (16 bytes); no instruction is wider"),
        (8191, "the row is rotated"),
        (102, "vectors of 2 (8 bytes); the address, strides and offsets"),
    ],
)
def test_vector_width_and_its_limit(tw, width, said):
    assert said in remarks(explain(tw, "softmax", f"--set D={width}"), "load %x")


def test_reduction_levels(tw):
    levels = remarks(explain(tw, "softmax", "--set D=65536"), "reduce max")
    assert re.search("registers.*shuffles.*shared memory.*cluster", levels, re.S)
    narrow = remarks(explain(tw, "softmax", "--set D=64"), "reduce max")
    assert "shared memory" not in narrow


@pytest.mark.parametrize(
    ("flags", "loads", "multiplies"),
    [
        ("--set K=4096", "by TMA", "by wgmma"),
        ("--set K=4096", "4 stages of 48 KiB", "by wgmma"),
        ("--set K=4096,stages=3", "3 stages", "by wgmma"),
        ("--set K=100", "cp.async", "by wgmma"),
        ("--set K=4096 --arch sm_80", "this architecture has none", "needs sm_90a"),
    ],
)
def test_pipeline(tw, flags, loads, multiplies):
    text = explain(tw, "linear_relu", flags)
    assert loads in remarks(text, "load %x")
    assert multiplies in remarks(text, "dot(")


@pytest.mark.parametrize(
    ("name", "settings", "said"),
    [
        ("colsum", "M=50000,N=768", "added this kernel, to run in place of colsum"),
        ("colsum", "M=50000,N=768,warps=8", "colsum for sm_90a"),
        ("colsum", "M=50,N=768", "24 programs in 24 blocks"),
        ("adaln", "D=1000", "pads D to 1024 elements"),
        ("causal_conv1d", "K=4,L=4096", "is unrolled into 4 trips"),
        ("cumsum", "B=4096,D=100000", "loop"),
    ],
)
def test_what_the_compiler_added(tw, name, settings, said):
    file = ROOT / "bench" / "natural" / f"{name}.mlir"
    assert said in tw(f"explain --set {settings}", file).stdout


def test_registers_and_spills(tw):
    ptxas = shutil.which(
        "ptxas", path=f"/usr/local/cuda/bin:{ROOT}/.deps/nvidia/cu13/bin"
    )
    if not ptxas:
        pytest.skip("needs ptxas")
    text = tw("explain rms_gate_norm --set D=8192 --ptxas", ptxas).stdout
    assert re.search(r"\d+ registers a thread, and 0 bytes spilled", text)
    assert re.search(r"\d+ bytes of shared memory", text)


def test_without_ptxas_the_rest_is_said(tw):
    text = tw("explain rms_gate_norm --set D=8192 --ptxas ./missing").stdout
    assert "registers and spills are unknown" in text
    assert "vectors of 4" in remarks(text, "load %x")


def test_layout_as_svg(tw):
    svg = ElementTree.fromstring(
        explain(tw, "softmax", "--set D=1024,warps=2 --layout 7")
    )
    titles = [title.text for title in svg.iterfind(".//{*}title")]
    assert titles[5] == "element 5: block 0, warp 0, lane 1, register 1"
    threads = Counter(re.search(r"warp \d+, lane \d+", title)[0] for title in titles)
    assert list(threads.values()) == [16] * 64


def test_a_line_with_no_tile(tw):
    assert "line 1 of" in tw.error("explain --layout 1", TUTORIAL / "add.mlir")


@pytest.mark.parametrize("command", ["explain", "compile"])
def test_options_tell_a_kernels_variants_apart(tw, command):
    text = tw(f"{command} rope --set D=64").stdout
    assert "(ADJACENT=0" in text
    assert "(ADJACENT=1" in text
