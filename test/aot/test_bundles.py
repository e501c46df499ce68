"""tw aot, and bundles on the mock driver."""

import json
import re
import shutil
from pathlib import Path

import pytest

import aot_speed
import twcli

SAMPLES = Path(__file__).parent / "v1"
SMALL = "aot rms_gate_norm --set T=f32 --set D=64 --set G=f32 --set H=f32"
CALL = "--random --set B=5,D=64"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_same_input_gives_same_bytes(tw):
    tw(f"{SMALL} --arch sm_80,sm_90 -o first")
    tw(f"{SMALL} --arch sm_80,sm_90 -o cached")
    tw("cache --clear")
    tw(f"{SMALL} --arch sm_90a -o again")
    tw(f"{SMALL} --arch sm_80,sm_90 -o again")
    first = contents(tw.folder / "first")
    assert first == contents(tw.folder / "cached") == contents(tw.folder / "again")
    assert {"plan.json", "rms_gate_norm.h", "rms_gate_norm.twb"} < first.keys()


def test_manifest_describes_each_entry(tw):
    tw(f"{SMALL} -o out")
    entries = manifest(tw.folder / "out")["entries"]
    assert len({entry["kernel"] for entry in entries}) == 6
    for entry in entries:
        ptx = (tw.folder / "out" / entry["ptx"]["path"]).read_text()
        (params,) = re.findall(rf"\.entry {entry['entry']}\((.*?)\)", ptx, re.S)
        widths = re.findall(r"\.param \.[a-z](\d+)", params)
        assert widths == [param["type"][-2:] for param in entry["params"]]


@pytest.mark.parametrize("path", ["out", "out/rms_gate_norm.twb", "out/manifest.json"])
def test_loads_from_disk_and_never_compiles(mock, path):
    mock(f"{SMALL} -o out")
    counters = mock.counters(f"run {path} --op rms_gate_norm_backward {CALL}")
    assert (counters["compiles"], counters["launches"]) == (0, 3)
    assert "for T=f16; it has T=f32" in mock.error(f"run {path} {CALL},T=f16")
    assert "for D=128; it has D=64" in mock.error(
        f"run {path} --random --set B=1,D=128"
    )
    assert "for sm_80; it has sm_90" in mock.error(f"run {path} {CALL} --device cuda:1")


def test_default_bundle_serves_every_size(mock):
    mock("aot rms_gate_norm --op rms_gate_norm --set T=bf16 -o out")
    for columns in (1, 3, 100, 8191, 8192, 262144, 3000001):
        line = f"run out --random --set T=bf16,B=2,D={columns}"
        # Two rows that long are split: their parts, their totals, the parts again.
        assert mock.counters(line)["launches"] == (3 if columns > 262144 else 1)


def test_several_files_with_options_and_optional_views(mock):
    mock(
        "aot copy cross_entropy --op copy --op cross_entropy --name both -o out",
        "--set=T=f32,I=i64,V=9,CAP=0,SMOOTH=0,weight=absent,stats=absent",
    )
    assert mock.counters("run out --op copy --in x=ones:7")["launches"] == 1
    loss = "run out --op cross_entropy --random --set N=4,V=9"
    assert mock.counters(loss)["launches"] == 2
    assert mock.counters(f"{loss} --in reduction=0")["launches"] == 1
    assert "for CAP=1; it has CAP=0" in mock.error(f"{loss} --in softcap=30")
    assert "it has 'weight' left out" in mock.error(f"{loss} --in weight=ones")


def product_launches(mock, sizes=aot_speed.LINEAR_LOSS):
    """What the JIT launches for a loss's gradients, and what its bundle does."""
    # This one's result is a slice, whose extents the bundle cannot know.
    write, file, call = (
        line.replace(aot_speed.LINEAR_LOSS, sizes)
        for line in aot_speed.commands("fused_linear_cross_entropy_backward")
    )
    mock(f"{write} --arch sm_90a")
    return (
        re.findall(r".*B shared", mock(f"bench {source} {call} --rounds 1").stdout)
        for source in (file, "out")
    )


@pytest.mark.parametrize("fixed", ["", ",B=8,M=64,P=512"], ids=["open", "fixed"])
def test_few_long_sequences_are_split(mock, fixed):
    heads = "T=bf16,I=i32,J=i32,H=8,G=2,D=16,E=16,R=16"
    mock(f"aot paged_attention --set {heads}{fixed} -o out")
    call = f"--set {heads},B=8,M=64,P=512 --in scale=1 --rounds 1"
    assert "attend_to_pages_few_parts" in mock(f"bench out {call}").stdout


def test_a_product_launches_as_the_jit_does(mock):
    jit, bundle = product_launches(mock, "T=bf16,I=i64,W=f32,N=1024,H=4096,V=8192")
    assert len(jit) == 4
    assert bundle == jit


def test_a_small_product_launches_the_same_kernels(mock):
    """Only the JIT knows that its slices are small, and shrinks the tiles."""
    jit, bundle = product_launches(mock)
    kernels = {
        "logit_row_slopes",
        "logit_kept_rows",
        "logit_slopes_again",
        "matmul_tiles",
    }
    for launches in (jit, bundle):
        assert {line.split()[0] for line in launches} == kernels
    # Only the variant that stores by TMA takes all that shared memory.
    assert "230400 B" in next(line for line in bundle if "logit_slopes_again" in line)


@pytest.mark.parametrize(
    ("archs", "warns"), [("sm_90", True), ("sm_90,sm_90a", False), ("sm_80", False)]
)
def test_a_product_without_wgmma_warns(tw, archs, warns):
    op = twcli.ROOT / "examples/tutorial/linear_relu.mlir"
    said = tw(f"aot --arch {archs} --set T=bf16 -o out", op).stderr
    assert ("compile with --arch sm_90a" in said) == warns


def test_cubins_on_request(tw):
    if not shutil.which("ptxas"):
        pytest.skip("needs ptxas")
    tw("aot copy --set T=f32 --cubin -o out")
    for entry in manifest(tw.folder / "out")["entries"]:
        assert (tw.folder / "out" / entry["cubin"]["path"]).read_bytes()[
            :4
        ] == b"\x7fELF"


@pytest.mark.parametrize(
    ("path", "damage", "cause"),
    [
        ("*.twb", lambda data: data[:-1], "is truncated"),
        ("*.twb", lambda data: data.replace(b"ret;", b"nop;"), "was altered"),
        ("*.twb", lambda data: data.replace(b" 1 ", b" 2 ", 1), "newer"),
        ("manifest.json", lambda data: data[:500], "is truncated"),
        ("manifest.json", lambda data: data.replace(b"false", b"true"), "was altered"),
        ("manifest.json", lambda data: data.replace(b'n": 1', b'n": 2', 1), "newer"),
        ("manifest.json", lambda data: b"[" * 100000, "nests more than"),
        ("plan.json", lambda data: data.replace(b"cdiv", b"vidc"), "was altered"),
        ("plan.json", lambda data: data[:200], "plan.json is truncated"),
        (
            "plan.json",
            lambda data: (SAMPLES / "bundle/plan.json").read_bytes(),
            "another manifest",
        ),
        ("sm_90/*-0.ptx", lambda data: data[:100], "-0.ptx is truncated"),
    ],
)
def test_damaged_bundle_is_refused_with_its_cause(tw, path, damage, cause):
    tw("aot copy --set T=f32 -o out")
    (file,) = (tw.folder / "out").glob(path)
    file.write_bytes(damage(file.read_bytes()))
    bundle = file if path == "*.twb" else "out"
    assert cause in tw.error("run --in x=ones:4", bundle)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("copy", "-o is required"),
        ("copy -o out --arch sm_90,sm_75", "but is 'sm_75'"),
        ("copy -o out --set T=f32,f8", "T must be one of"),
        ("copy -o out --set f32", "NAME=VALUE"),
        ("copy -o out --set T=f32 --set Q=1", "no exported op has a setting 'Q'"),
        ("copy -o out --set warps=4,8", "takes one value"),
        ("copy -o out --op paste", "no file has a public op named 'paste'"),
        ("copy -o out --name 2x", "C identifier"),
        ("copy copy -o out --set T=f32", "two files have a public op named copy"),
        ("copy -o out --tuning none.json", "cannot read 'none.json'"),
        ("copy -o out --set T=f32 --cubin --ptxas ./none", "cannot run './none'"),
        ("rope -o out --set k=maybe", "present or absent"),
    ],
)
def test_bad_command_lines(tw, line, message):
    assert message in tw.error("aot " + line)
    assert not (tw.folder / "out").exists()


def test_messages_stay_text_in_c_and_json(tw):
    message = r"*/ \"; ??/ \\ é \0A#error"
    (tw.folder / "odd.mlir").write_text(f"""
tile.op @my_op(%int: view<N x f32>, %args: f32) -> (%y: view<N x f32>) grid(N) {{
  check gt(%args, 0.0), "{message}"
  store %args, %y[program_id(0)]
}}""")
    tw("aot odd.mlir -o out")
    out = tw.folder / "out"
    (check,) = manifest(out)["entries"][0]["checks"]
    assert check["message"] == '*/ "; ??/ \\ é \n#error'
    (out / "main.c").write_text(
        '#include "odd.h"\n'
        "int main(void) { const tw_op *op; return odd_my_op_op(&op); }"
    )
    lib = twcli.BIN.parent / "lib"
    flags = [
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pedantic",
        f"-I{twcli.ROOT}/runtime/include",
    ]
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltilewright_rt"]
    twcli.run("cc", "-std=c99", *flags, "odd.c", "main.c", *link, cwd=out)
    twcli.run(out / "a.out")
    twcli.run("c++", "-xc++", "-fsyntax-only", *flags, "odd.h", cwd=out)


def empty_ops(folder, file, *names):
    ops = (f"tile.op @{name}(%__LINE_: f32, %_: i32) grid(1) {{}}\n" for name in names)
    (folder / file).write_text("".join(ops))


@pytest.mark.parametrize(
    ("file", "ops", "message"),
    [
        ("tw", "f", "named tw_module, which is a name in Tilewright's C API"),
        ("tw_op", "create", "named tw_op_create, which is a name in Tilewright's"),
        ("TW", "OK", "named TW_OK, which is a name in Tilewright's"),
        ("static", "cast", "named static_cast, which is a keyword"),
        ("size", "t", "named size_t, which is a name in the C library"),
        ("UINT8", "MAX", "named UINT8_MAX, which is a name in the C library"),
        ("aligned", "alloc", "choose another prefix than 'aligned' with --name"),
        ("ops", "module", "gives the module and a C function of the op 'module'"),
        ("ops", "f f_op", "the op 'f_op' would both be named ops_f_op"),
    ],
)
def test_c_names_that_are_taken(tw, file, ops, message):
    empty_ops(tw.folder, f"{file}.mlir", *ops.split())
    assert message in tw.error(f"aot {file}.mlir -o out")
    assert not (tw.folder / "out").exists()


def test_c_names_that_only_look_taken(tw):
    empty_ops(tw.folder, "tw.mlir", "call", "matmul_t", "int")
    assert tw("aot tw.mlir --name tw_ops -o out").stderr == ""
    flags = ["-fsyntax-only", "-Werror", f"-I{twcli.ROOT}/runtime/include"]
    twcli.run("cc", *flags, tw.folder / "out/tw_ops.c")
    twcli.run("c++", "-xc++", *flags, tw.folder / "out/tw_ops.h")


def test_header_named_like_the_c_librarys(tw):
    empty_ops(tw.folder, "math.mlir", "f")
    assert "math.h would hide the C library's" in tw("aot math.mlir -o out").stderr


# The files in v1/ are never written again: every release must read them.


@pytest.mark.parametrize("path", ["bundle", "sample.twb"])
def test_version_1_bundle(mock, path):
    result = mock("bench --in x=ones:3000 --in by=2", SAMPLES / path)
    assert "scale BLOCK=512,warps=2,cluster=1: grid 6x1x1" in result.stdout
    result = mock("bench --in x=ones:300 --in by=2", SAMPLES / path)
    assert "scale BLOCK=256," in result.stdout
    error = mock.error("run --in x=ones:0 --in by=2", SAMPLES / path)
    assert "x is empty" in error


def test_version_1_bundle_with_a_dot(mock):
    # Tensor maps describe aligned rows. One block for each of the mock's 132
    # multiprocessors then runs the 256 programs.
    result = mock("bench --set M=1024,N=256,K=64", SAMPLES / "product")
    assert "stages=8: grid 132x1x1, 256 threads" in result.stdout
    result = mock("bench --set M=1024,N=256,K=63", SAMPLES / "product")
    assert "product warps=4" in result.stdout


def test_version_1_tuning_file(mock):
    source, tuning = SAMPLES / "sample.mlir", SAMPLES / "tuning.json"
    result = mock("bench --in x=ones:3000 --in by=2", source, "--tuning", tuning)
    assert "scale BLOCK=512,warps=2,cluster=1" in result.stdout
    mock("aot -o out", source, "--tuning", tuning)
    assert "BLOCK=512,warps=2" in mock("bench out --in x=ones:3000 --in by=2").stdout


def as_javascript_writes(text):
    return re.sub(r"(\d)\.0\b", r"\1", json.dumps(json.loads(text), indent="\t"))


FORMATTERS = {
    "indented": lambda text: json.dumps(json.loads(text), indent=4),
    "one line": lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "whole floats as integers": as_javascript_writes,
    "integers as floats": lambda text: json.dumps(json.loads(text, parse_int=float)),
}


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_reformatted_json(mock, formatter):
    shutil.copytree(SAMPLES, mock.folder, dirs_exist_ok=True)
    for file in mock.folder.rglob("*.json"):
        file.write_text(FORMATTERS[formatter](file.read_text()))
    for source in ("bundle", "sample.mlir --tuning tuning.json"):
        result = mock(f"bench {source} --in x=ones:3000 --in by=2")
        assert "scale BLOCK=512,warps=2,cluster=1" in result.stdout
    assert mock.counters("run product --random --set M=8,N=8,K=8")["launches"] == 1


@pytest.mark.parametrize(("old", "new"), [(": 2\n", ": 3\n"), ("512", "512.5")])
def test_reformatting_does_not_hide_a_change(tw, old, new):
    text = as_javascript_writes((SAMPLES / "tuning.json").read_text())
    (tw.folder / "tuning.json").write_text(text.replace(old, new))
    assert "was altered" in tw.error("run copy --tuning tuning.json")


def test_bundle_is_known_by_its_contents(mock):
    shutil.copytree(SAMPLES / "bundle", mock.folder, dirs_exist_ok=True)
    (mock.folder / "manifest.json").rename(mock.folder / "renamed.json")
    shutil.copy(SAMPLES / "sample.twb", mock.folder / "sample.bin")
    for file in ("renamed.json", "sample.bin"):
        assert mock.counters(f"run {file} --in x=ones:9 --in by=2")["launches"] == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tuning.json", "not a tilewright-bundle file: it is a tuning file"),
        ("bundle/plan.json", "it is a bundle's plan"),
        ("other.json", "it is JSON that Tilewright did not write"),
        ("copy --tuning bundle/manifest.json", "it is a bundle's manifest"),
        ("absent/manifest.json", "cannot read 'absent/manifest.json'"),
    ],
)
def test_json_of_another_kind_is_named(tw, line, message):
    shutil.copytree(SAMPLES, tw.folder, dirs_exist_ok=True)
    (tw.folder / "other.json").write_text('[{"format": 1}]')
    assert message in tw.error("run " + line)
