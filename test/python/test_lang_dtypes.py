"""FP8, unsigned and packed integers, and `tw.ptx`, in Python ops."""

import numpy as np
import pytest
import torch

import tilewright as tw
from lang import check, check_formulas, ints

FP8 = [torch.float8_e4m3fn, torch.float8_e5m2]
every_fp8 = pytest.mark.parametrize("fp8", FP8, ids=str)


@tw.op
def converted(x, dtype, saturates=False):
    y = tw.empty(x.shape, dtype=dtype)
    for i in tw.tiles(x.shape[0]):
        y[i] = tw.saturating_cast(x[i], dtype) if saturates else x[i]
    return y


@tw.op
def applied(formula, dtype, *tensors):
    y = tw.empty(tensors[0].shape, dtype=dtype)
    for _ in tw.grid(1):
        value = formula(*[x[...] for x in tensors])
        assert value.dtype == dtype
        y[...] = value
    return y


def every_value(dtype, device):
    bits = torch.int8 if dtype.itemsize == 1 else torch.int16
    return torch.arange(256**dtype.itemsize, device=device).to(bits).view(dtype)


def assert_identical(found, expected):
    """The same bits, but that any NaN will do."""
    assert found.dtype == expected.dtype
    found, expected = found.cpu().double(), expected.double()
    assert torch.equal(found.isnan(), expected.isnan())
    kept = ~expected.isnan()
    assert torch.equal(found[kept].view(torch.int64), expected[kept].view(torch.int64))


class TestLangDtypes:
    @every_fp8
    @pytest.mark.parametrize("half", [torch.float16, torch.bfloat16], ids=str)
    def test_casts_to_fp8_are_pytorchs(self, device, fp8, half):
        halves = every_value(half, device)
        # Every tie is a half, so its neighbours show how each boundary rounds.
        near = [halves.float().nextafter(halves.float() * by) for by in (0, 2)]
        for x in halves, torch.cat(near), halves.double() * (1 + 2.0**-40):
            assert_identical(converted(x, fp8), x.cpu().to(fp8))
            most = torch.finfo(fp8).max
            expected = x.cpu().clamp(-most, most).to(fp8)
            assert_identical(converted(x, fp8, True), expected)

    @every_fp8
    @pytest.mark.parametrize(
        "to", [torch.float16, torch.bfloat16, torch.float32, *FP8], ids=str
    )
    def test_casts_from_fp8_are_pytorchs(self, device, fp8, to):
        x = every_value(fp8, device)
        assert_identical(converted(x, to), x.cpu().to(to))

    @every_fp8
    def test_fp8_computes_in_float32(self, device, fp8):
        x = torch.tensor([0.3125, -448, 384], device=device).to(fp8)
        wide = x.float()
        for formula, expected in [
            (lambda v: v * 0.1, wide * 0.1),
            (lambda v: v + v, wide + wide),
            (lambda v: v > 0.3, wide > 0.3),
            (lambda v: v * 0 + tw.sum(abs(v)), wide * 0 + wide.abs().sum()),
            (lambda v: tw.maximum(-v, v), wide.abs().to(fp8)),
            (
                lambda v: tw.full((3,), tw.finfo(v.dtype).max),
                wide * 0 + torch.finfo(fp8).max,
            ),
        ]:
            assert_identical(applied(formula, expected.dtype, x), expected.cpu())

    @pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
    def test_unsigned_is_numpys(self, device, dtype):
        top = np.iinfo(dtype).max
        a = np.array([top, top - 1, top // 2 + 1, 7, 0, 3], dtype)
        b = np.array([3, top, 2, 5, top // 2 + 2, 1], dtype)
        formulas = [
            lambda xp, a, b: a + b,
            lambda xp, a, b: a - b,
            lambda xp, a, b: a // b,
            lambda xp, a, b: a % b,
            lambda xp, a, b: a >> (b & 7),
            lambda xp, a, b: a < b,
            lambda xp, a, b: a > 100,
            lambda xp, a, b: xp.maximum(a, b),
            lambda xp, a, b: xp.sort(a),
            lambda xp, a, b: xp.sum(a),
            lambda xp, a, b: xp.argmin(b),
            lambda xp, a, b: xp.astype(a, xp.float32),
        ]
        check_formulas(device, formulas, a, b)

    def test_signed_meets_unsigned(self, device):
        formulas = [
            lambda xp, a, b, c: a + b,
            lambda xp, a, b, c: c * b,
            lambda xp, a, b, c: a + c,
            lambda xp, a, b, c: a > -1,
            lambda xp, a, b, c: a == 456,
            lambda xp, a, b, c: xp.zeros(2, dtype=xp.result_type(c, b)),
        ]
        arrays = np.uint8([200, 1]), np.int8([-100, 127]), np.uint32([2**32 - 1, 5])
        check_formulas(device, formulas, *arrays)

    def test_products_of_bytes(self, device):
        a, b = (
            ints(0, 256, 20, 20, dtype=np.uint8),
            ints(-128, 128, 20, 20, dtype=np.int8),
        )
        args = lambda x, y: x @ y, tw.int32, a, b
        check(device, applied, args, a.astype(np.int32) @ b)

    def test_unpack(self, device):
        @tw.op
        def nibbles(x):
            y, z = (
                tw.empty((x.shape[0], x.shape[1] * 2), dtype=t)
                for t in (tw.uint8, tw.int8)
            )
            for i in tw.tiles(x.shape[0]):
                y[i, :], z[i, :] = tw.unpack(x[i, :]), tw.unpack(x[i, :], signed=True)
            return y, z

        x = ints(0, 256, 50, 4, dtype=np.uint8)
        fields = np.stack([x & 15, x >> 4], -1).reshape(50, 8)
        check(device, nibbles, [x], (fields, (fields.astype(np.int8) ^ 8) - 8))

    def test_ptx(self, device):
        def reversed_bytes(v):
            meaning = v << 24 | (v & 0xFF00) << 8 | v >> 8 & 0xFF00 | v >> 24
            return tw.ptx("prmt.b32 $0, $1, 0, 0x0123;", v, meaning=meaning)

        x = ints(0, 2**32, 100, dtype=np.uint32)
        check(device, applied, (reversed_bytes, tw.uint32, x), x.byteswap())
        ptx = applied.ptx(reversed_bytes, tw.uint32, x)
        assert "0x0123" in ptx and "65280" not in ptx


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda v: v + v.astype(tw.int8), "no dtype holds both uint64 and int8"),
        (lambda v: v > -1, "-1 does not fit in uint64"),
        (lambda v: tw.unpack(v, 3), "cannot cut uint64 into fields of 3 bits"),
        (lambda v: tw.ptx("ld.b64 $0, [$1];", v, meaning=v), "takes no addresses"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(tw.CompileError, match=message):
        applied(formula, tw.uint64, np.ones(4, np.uint64))


@pytest.mark.parametrize(
    ("dtype", "good", "bad"), [("u8", 255, 256), ("u16", 0, -1), ("u64", 2**64 - 1, -1)]
)
def test_unsigned_scalars(dtype, good, bad):
    op = tw.load(f"""
        tile.op @f(%x: view<N x f32>, %n: {dtype}) -> (%y: view<N x {dtype}>) grid(N) {{
          store %n, %y[program_id(0)]
        }}""")
    assert op(np.ones(1, np.float32), good).tolist() == [good]
    with pytest.raises(tw.ArgumentError, match=f"must fit {dtype}, but is {bad}"):
        op(np.ones(1, np.float32), bad)
