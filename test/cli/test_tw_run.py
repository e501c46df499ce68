"""tw run on the interpreter, and .npy files."""

import numpy as np
import pytest

X = np.random.default_rng(0).standard_normal((2, 3, 5), np.float32)

SCALARS = """
tile.op @scalars(%real: f64 = 0.0, %flag: i1 = false, %seed: i64 = 0,
    %small: i32 = 0, %size: i64 as K = 1)
    -> (%reals: view<1 x f64>, %integers: view<2 x i64>) grid(1) {
  store %real, %reals[0]
  store select(%flag, 1, 0) + %seed, %integers[0]
}
"""


def copied(tw, *more, source="x.npy"):
    tw(f"run copy --in x={source} --out y=y.npy", *more)
    return np.load(tw.folder / "y.npy")


def test_runs_on_the_interpreter_and_says_so(tw):
    np.save(tw.folder / "x.npy", X)
    result = tw(
        "run rms_gate_norm --in x=x.npy --in gamma=1.5 --in beta=0 --out y=y.npy"
    )
    assert "ran on the CPU interpreter" in result.stdout
    assert "no GPU" in result.stderr
    r = np.sqrt(np.mean(X.astype(float) ** 2, -1, keepdims=True))
    expected = X / (1 + np.exp(-1.5 * r))
    np.testing.assert_allclose(np.load(tw.folder / "y.npy"), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "dtype", ["?", "f2", "f4", "f8", *(k + n for k in "iu" for n in "1248")]
)
@pytest.mark.parametrize("order", "<>")
def test_every_dtype_and_byte_order(tw, dtype, order):
    x = (X * 9 + 40 * ("u" in dtype)).astype(order + dtype)
    np.save(tw.folder / "x.npy", x)
    y = copied(tw)
    assert y.dtype == np.dtype(dtype)
    assert np.array_equal(y, x)


def test_fp8_as_ml_dtypes_saves_it(tw):
    x = (X * 9).astype(pytest.importorskip("ml_dtypes").float8_e4m3fn)
    np.save(tw.folder / "x.npy", x)
    assert np.array_equal(copied(tw, source="x.npy:f8E4M3FN"), x.astype(np.float32))


def test_every_spelling_of_a_dtype(tw):
    names = {*np.typecodes["All"], *np.sctypeDict, "f4", "=i2", "|u1", "<f", ">d", ">H"}
    dtypes = {name: np.dtype(name) for name in names - {"a"}}
    for name, dtype in dtypes.items():
        # Importing JAX adds dtypes of its own to NumPy's.
        if dtype.kind not in "biuf" or dtype.itemsize > 8 or dtype.isbuiltin == 2:
            continue
        x = np.array([-3, 0, 1, 100]).astype(dtype)
        with open(tw.folder / "x.npy", "wb") as file:
            header = {"descr": name, "fortran_order": False, "shape": x.shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.write(x.tobytes())
        expected = np.load(tw.folder / "x.npy").astype(float)
        assert np.array_equal(copied(tw, source="x.npy:f64"), expected), name


@pytest.mark.parametrize(
    ("x", "to"),
    [
        (np.uint8([0, 255]), "f32"),
        (np.uint8([0, 127]), "i8"),
        (np.uint32([2**32 - 1]), "i64"),
        (np.uint64([2**63 - 1]), "i64"),
        (np.float32([-7, 2**40]), "i64"),
    ],
    ids=str,
)
def test_conversions(tw, x, to):
    np.save(tw.folder / "x.npy", x)
    assert (
        copied(tw, "--expect", "y=x.npy", source=f"x.npy:{to}").tolist() == x.tolist()
    )


@pytest.mark.parametrize(
    ("x", "suffix", "message"),
    [
        (np.zeros(1, "V1"), "", "name the type, as in x.npy:f8E4M3FN"),
        (np.int8([-1]), ":u64", "-1 at element 0 does not fit u64"),
        (np.uint8([1, 200]), ":i8", "200 at element 1 does not fit i8"),
        (np.uint64([2**63]), ":i64", f"{2**63} at element 0 does not fit i64"),
        (np.float32([1.5]), ":i32", "1.5 at element 0 does not fit i32"),
        (np.float32([np.nan]), ":i64", "nan at element 0 does not fit i64"),
        (np.float32([2**63]), ":i64", "does not fit i64"),
    ],
)
def test_conversions_that_would_lose_a_value(tw, x, suffix, message):
    np.save(tw.folder / "x.npy", x)
    assert message in tw.error(f"run copy --in x=x.npy{suffix}")


@pytest.mark.parametrize(
    ("scalar", "value"),
    [
        ("real=+1", 1),
        ("real=+.5e+1", 5),
        ("real=+inf", np.inf),
        (f"real={2**63}", 2.0**63),
        ("flag=True", 1),
        ("flag=FALSE", 0),
        ("seed=+7", 7),
        ("seed=0xFF", 255),
        (f"seed={2**63 + 5}", -(2**63) + 5),
        ("seed=0xffffffffffffffff", -1),
    ],
)
def test_ways_to_write_a_scalar(tw, scalar, value):
    (tw.folder / "op.mlir").write_text(SCALARS)
    result = "reals" if scalar.startswith("real") else "integers"
    tw(f"run op.mlir --in {scalar} --out {result}=y.npy")
    assert np.load(tw.folder / "y.npy")[0] == value


@pytest.mark.parametrize(
    ("scalar", "message"),
    [
        ("real=1,5", "'real' must be a number like -1.5e3, true, false or a .npy"),
        ("real=+-1", "but is '+-1'"),
        ("flag=yes", "'flag' must be a number"),
        ("real=absent.npy", "cannot read 'absent.npy'"),
        (f"seed={2**64}", f"'seed' must fit i64, but is {2**64}"),
        (f"seed={-(2**63) - 1}", "'seed' must fit i64"),
        (f"small={2**64 - 1}", "'small' must fit i32"),
        (f"size={2**63 + 5}", f"from 0 to 2^48, but is {2**63 + 5}"),
    ],
)
def test_bad_scalars(tw, scalar, message):
    (tw.folder / "op.mlir").write_text(SCALARS)
    assert message in tw.error(f"run op.mlir --in {scalar}")


def test_plus_signs_in_ranges_and_settings(tw):
    assert set(copied(tw, "--set", "N=+99", source="random:i32:-1..+1")) == {-1, 0}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_fortran_order_in_every_format(tw, version):
    with open(tw.folder / "x.npy", "wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(X), (version, 0))
    assert np.array_equal(copied(tw), X)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,)])
def test_small_shapes(tw, shape):
    np.save(tw.folder / "x.npy", np.ones(shape, np.float32))
    assert np.array_equal(copied(tw), np.ones(shape))


def test_bf16_is_rounded_on_the_way_in_and_widened_on_the_way_out(tw):
    np.save(tw.folder / "x.npy", np.float32([1 + 2**-8, 1 + 3 * 2**-8, -3]))
    rounded = np.float32([1, 1 + 2**-6, -3])
    assert np.array_equal(copied(tw, "--set", "T=bf16"), rounded)
    assert np.array_equal(copied(tw, source="x.npy:bf16"), rounded)
    np.save(tw.folder / "x.npy", (rounded.view("u4") >> 16).astype("u2").view("V2"))
    assert np.array_equal(copied(tw), rounded)


def test_random_inputs_follow_the_seed(tw):
    first = copied(tw, source="random:40x50:f16")
    assert (first.shape, first.dtype) == ((40, 50), np.float16)
    assert 0.9 < first.std() < 1.1
    assert np.array_equal(copied(tw, source="random:40x50:f16"), first)
    assert not np.array_equal(
        copied(tw, "--seed", "1", source="random:40x50:f16"), first
    )
    assert set(copied(tw, source="random:999:i32:-2..2")) == {-2, -1, 0, 1}


def test_makes_up_inputs_from_sizes(tw):
    result = tw("run cross_entropy --random --set N=4,V=9 --out stats=stats.npy")
    assert "loss: f32[1]" in result.stdout
    assert np.load(tw.folder / "stats.npy").shape == (4, 3)


def test_expect(tw):
    np.save(tw.folder / "x.npy", X)
    np.save(tw.folder / "near.npy", X.astype(float) * (1 + 1e-6))
    np.save(tw.folder / "far.npy", X * 1.01)
    assert "agrees" in tw("run copy --in x=x.npy --expect y=near.npy").stdout
    assert "at element 0" in tw.error("run copy --in x=x.npy --expect y=far.npy")


def test_every_truncation_is_refused(tw):
    np.save(tw.folder / "x.npy", X)
    whole = (tw.folder / "x.npy").read_bytes()
    for size in (0, 3, 7, 9, 50, 128, len(whole) - 1):
        (tw.folder / "x.npy").write_bytes(whole[:size])
        assert "'x.npy' is truncated" in tw.error("run copy --in x=x.npy")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"NUMPY", b"DUMPY", "not a .npy file"),
        (b"NUMPY\x01", b"NUMPY\x04", "format 4"),
        (b"<f4", b"<c8", "has dtype <c8"),
        (b"<f4", b"<c8", "has dtype <c8"),
        (b"False", b"Maybe", "damaged header"),
        (b"(2, 3", b"(2,-3", "impossible shape"),
        (b"5), }" + b" " * 12, b"5000000000000), }", "truncated"),
    ],
)
def test_damaged_files(tw, old, new, message):
    path = tw.folder / "x.npy"
    np.save(path, X)
    path.write_bytes(path.read_bytes().replace(old, new))
    assert message in tw.error("run copy --in x=x.npy")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("copy", "'x' is missing"),
        ("copy --in x", "expected NAME=VALUE"),
        ("copy --in z=1", "no argument 'z'; it has x, y"),
        ("copy --in x=1", "'x' must be a tensor"),
        ("copy --in x=absent.npy", "cannot read 'absent.npy'"),
        ("copy --in x=random", "--set N=SIZE"),
        ("copy --in x=random:3y4", "'3y4' is not a shape"),
        ("copy --in x=ones:99999999999x99999999999", "no tensor can be"),
        ("copy --in x=ones:2 --in x=ones:2", "given twice"),
        ("copy --in x=ones:2 --out x=x.npy", "does not write 'x'"),
        ("copy --in x=ones:2 --device tpu", "cpu, cuda or cuda:N"),
        ("copy --in x=ones:2 --device cuda", "cannot load the CUDA driver"),
        ("geglu --in a=ones:4 --in b=ones:5", "'b' must have extent 4 (N, from 'a')"),
        ("cross_entropy --in logits=ones:2x3 --in target=random:2:3..9", "neither in"),
    ],
)
def test_bad_calls(tw, line, message):
    assert message in tw.error("run " + line)
