import pytest
import torch

import reference
import tilewright
from harness import check, counter, every_float, randn, wait_for
from tilewright.ops import fused_rotary_position_embedding as rope

# How far a computed angle may be off.
ANGLE_ERROR = 1e-4

both_styles = pytest.mark.parametrize("adjacent", [True, False])


def check_rope(
    device,
    *,
    dtype=torch.float32,
    batch=2,
    length=5,
    heads=(4, 2, 1),
    width=12,
    table_shape="LD",
    table_dtype=None,
    ids=None,
    adjacent=True,
    time_major=False,
    base=10000.0,
    layout="dense",
):
    outer = (length, batch) if time_major else (batch, length)
    rows = length + 3

    def make():
        qkv = [
            None
            if count is None
            else randn((*outer, count, width), dtype, device, layout)
            for count in heads
        ]
        tables = [None, None]
        if table_shape:
            shape = (rows, width) if table_shape == "LD" else (1, rows, 1, width)
            kind = table_dtype or dtype
            # Paired entries differ, so a backward that only negates sin fails.
            tables = [randn(shape, kind, device, grad=False) for _ in range(2)]
        positions = None
        if ids:
            high = rows if table_shape else 2**20
            positions = torch.randint(high, (batch, length), device=device, dtype=ids)
        return *qkv, *tables, positions, adjacent, time_major, base

    slack = 0.0 if table_shape else ANGLE_ERROR
    check(rope, reference.rope, make, layout=layout, slack=slack)


def general_formula(q, k, v, sin, cos, ids, adjacent, time_major):
    """`reference.rope` for each batch entry, on the part of a head that turns."""
    axis, width = int(time_major), q.shape[-1] if sin is None else sin.shape[-1]

    def of_entry(x, i, rank):
        return x if x is None or x.ndim <= rank else x[min(i, len(x) - 1)]

    def rotate(x, i):
        rows = of_entry(ids, i, 1)
        options = of_entry(sin, i, 2), of_entry(cos, i, 2)
        options += None if ids is None else rows[None], adjacent, time_major
        turned, _, _ = reference.rope(x[..., :width], None, None, *options)
        return torch.cat([turned, x[..., width:]], -1)

    return tuple(
        torch.cat([rotate(part, i) for i, part in enumerate(x.split(1, axis))], axis)
        for x in (q, k, v)
    )


def check_general(
    device, table, ids, *, width=12, adjacent=False, time_major=False, layout="dense"
):
    def make():
        outer = (5, 2) if time_major else (2, 5)
        qkv = [randn((*outer, h, width), torch.half, device, layout) for h in (3, 2, 1)]
        tables = [
            table and randn(table, torch.half, device, layout, grad=False) for _ in "sc"
        ]
        positions = ids and torch.randint(3, ids, device=device)
        return *qkv, *tables, positions, adjacent, time_major

    check(rope, general_formula, make, slack=0.0 if table else ANGLE_ERROR)


class TestRope:
    @pytest.mark.parametrize("time_major", [False, True])
    @pytest.mark.parametrize("ids", [None, (5,), (1, 5), (2, 5)], ids=str)
    @pytest.mark.parametrize(
        "table", [None, (7, 12), (1, 5, 12), (2, 7, 12), (2, 7, 1, 8)], ids=str
    )
    def test_broadcasting(self, device, table, ids, time_major):
        check_general(device, table, ids, time_major=time_major)

    @both_styles
    @pytest.mark.parametrize(
        ("turned", "width"), [(2, 3), (6, 12), (32, 80), (260, 530)], ids=str
    )
    def test_narrow_tables(self, device, adjacent, turned, width):
        check_general(device, (5, turned), None, width=width, adjacent=adjacent)

    @pytest.mark.parametrize("layout", ["transposed", "sliced", "broadcast"])
    def test_layouts_of_a_batch_of_tables(self, device, layout):
        check_general(device, (2, 3, 1, 8), (1, 5), layout=layout)

    def test_tables_of_no_columns_and_of_no_batch(self, device):
        q = torch.randn(2, 5, 3, 8, device=device)
        table = torch.ones(2, 5, 8, device=device)
        assert torch.equal(rope(q, sin=table[..., :0], cos=table[..., :0])[0], q)
        assert rope(q[:0], sin=table[:0], cos=table[:0])[0].shape == (0, 5, 3, 8)

    def test_a_position_stays_in_its_own_table(self, device):
        q = torch.randn(2, 1, 2, 8, device=device)
        sin, cos = torch.randn(2, 2, 3, 8, device=device)
        ids = torch.tensor([[3], [0]], device=device)
        with pytest.raises(tilewright.DataError, match="position"):
            wait_for(rope(q, sin=sin, cos=cos, position_ids=ids)[0])

    @pytest.mark.parametrize("dtypes", ["ffb", "bff", "fbh"])
    def test_each_keeps_its_dtype_under_autocast(self, device, dtypes):
        kinds = {"f": torch.float32, "b": torch.bfloat16, "h": torch.float16}

        def make():
            qkv = [randn((2, 3, 2, 8), kinds[letter], device) for letter in dtypes]
            tables = [randn((3, 8), kinds[x], device, grad=False) for x in "fb"]
            return *qkv, *tables

        check(torch.autocast(device, torch.bfloat16)(rope), reference.rope, make)
        q, k, v, *_ = make()
        with torch.autocast(device), pytest.raises(ValueError, match="'v'"):
            rope(q, k, v[:1])

    def test_both_op_files_agree(self, device):
        q = torch.randn(2, 5, 3, 8, device=device)
        sin, cos = torch.randn(2, 6, 8, device=device)
        ids = torch.randint(6, (2, 5), device=device)
        args = q, None, None, sin, cos, ids
        assert torch.equal(tilewright.load("rope")(*args)[0], rope(*args)[0])

    @both_styles
    @pytest.mark.parametrize("time_major", [False, True])
    @pytest.mark.parametrize("table_shape", [None, "LD", "1L1D"])
    @pytest.mark.parametrize("ids", [None, torch.int64], ids=str)
    def test_options(self, device, adjacent, time_major, table_shape, ids):
        check_rope(
            device,
            adjacent=adjacent,
            time_major=time_major,
            table_shape=table_shape,
            ids=ids,
        )

    @both_styles
    @pytest.mark.parametrize("width", [2, 6, 64, 130])
    def test_widths(self, device, adjacent, width):
        check_rope(device, width=width, adjacent=adjacent, dtype=torch.bfloat16)

    @pytest.mark.parametrize("heads", [(3, None, None), (3, 3, None), (2, None, 5)])
    def test_heads(self, device, heads):
        check_rope(device, heads=heads)

    @every_float
    def test_f32_tables_and_i32_ids(self, device, dtype):
        check_rope(device, dtype=dtype, table_dtype=torch.float32, ids=torch.int32)

    @pytest.mark.parametrize("layout", ["transposed", "sliced", "misaligned"])
    def test_layouts_by_halves(self, device, layout):
        check_rope(device, adjacent=False, width=32, time_major=True, layout=layout)

    @both_styles
    @pytest.mark.parametrize("base", [0.5, 1.0, 1e4, 5e6])
    def test_angles_up_to_position_2_20(self, device, adjacent, base):
        ids = torch.randint(2**20, (1, 16), device=device)
        ids[0, :2] = torch.tensor([0, 2**20])
        # Each pair is (1, 0), and turns into its angle's cosine and sine.
        q = torch.zeros(1, 16, 1, 128, device=device)
        q[..., slice(0, None, 2) if adjacent else slice(64)] = 1
        options = None, None, None, None, ids, adjacent, False, base
        error = rope(q, *options)[0] - reference.rope(q.double(), *options)[0]
        assert error.abs().max() <= ANGLE_ERROR

    def test_adjacent_is_what_neox_means(self, device):
        q = torch.tensor([1.0, 2, 3, 4], device=device).view(1, 1, 1, 4)
        tables = {"sin": torch.ones_like(q), "cos": torch.zeros_like(q)}
        turned, k, v = rope(q, **tables, use_neox_rotary_style=True)
        assert (turned.flatten().tolist(), k, v) == ([-2, 1, -4, 3], None, None)
        turned, _, _ = rope(q, **tables, use_neox_rotary_style=False)
        assert turned.flatten().tolist() == [-3, -4, 1, 2]

    def test_gradient_of_one_output(self, device):
        q, k, v = (randn((2, 3, h, 8), torch.float32, device) for h in (4, 2, 1))
        sin, cos = torch.randn(2, 3, 8, device=device)
        rope(q, k, v, sin, cos)[1].sum().backward()
        (dk,) = torch.autograd.grad(reference.rope(q, k, v, sin, cos)[1].sum(), k)
        assert q.grad is None
        assert v.grad is None
        torch.testing.assert_close(k.grad, dk)

    def test_tables_have_no_gradient(self, device):
        q = randn((1, 3, 2, 8), torch.float32, device)
        sin, cos = randn((2, 3, 8), torch.float32, device)
        with pytest.raises(NotImplementedError, match="no gradient for 'sin'"):
            rope(q, sin=sin, cos=cos)[0].sum().backward()

    def test_one_launch(self, device):
        q, k, v = torch.randn(3, 2, 5, 4, 8, device=device)
        before = counter("launches")
        rope(q, k, v)
        assert counter("launches") == before + 1

    def test_module(self, device):
        q, k = torch.randn(2, 3, 2, 4, 8, device=device)
        module = tilewright.nn.RotaryPositionEmbedding(False, True, 500.0)
        expected = rope(q, k, None, None, None, None, False, True, 500.0)
        torch.testing.assert_close(module(q, k), expected, rtol=0, atol=0)

    @pytest.mark.parametrize("position", [-1, 3, 2**32])
    def test_position_outside_the_table(self, device, position):
        q = torch.randn(1, 2, 2, 8, device=device)
        sin, cos = torch.randn(2, 3, 8, device=device)
        ids = torch.tensor([[0, position]], device=device)
        with pytest.raises(tilewright.DataError, match="position"):
            wait_for(rope(q, sin=sin, cos=cos, position_ids=ids)[0])

    def test_errors(self, device):
        q = torch.randn(2, 5, 4, 8, device=device)
        table = torch.randn(5, 8, device=device)
        ids = torch.zeros(2, 5, dtype=torch.int64, device=device)
        three = table.expand(3, -1, -1)
        for pattern, arguments in [
            ("even", {"q": q[..., :7]}),
            ("'q'", {"q": q[0]}),
            ("'k'", {"q": q, "k": q[:, :4]}),
            ("'v'", {"q": q, "v": q.half()}),
            ("sin.*cos", {"q": q, "sin": table}),
            ("'sin'.*shape", {"q": q, "sin": table[0], "cos": table[0]}),
            ("'sin'.*shape", {"q": q, "sin": q, "cos": q}),
            ("'sin'.*1 or 2.*3", {"q": q, "sin": three, "cos": three}),
            ("'cos'.*batch", {"q": q, "sin": three[:2], "cos": table.repeat(2, 1)}),
            ("'sin'.*even.*7", {"q": q, "sin": table[:, :7], "cos": table[:, :7]}),
            ("'sin'.*at most 6.*8", {"q": q[..., :6], "sin": table, "cos": table}),
            ("'cos'.*autocast", {"q": q, "sin": table, "cos": table.half()}),
            ("'position_ids'.*1 or 2.*3", {"q": q, "position_ids": ids[[0, 0, 0]]}),
            ("'cos'", {"q": q, "sin": table, "cos": table[:, :6]}),
            ("4.*5|5.*4", {"q": q, "sin": table[:4], "cos": table[:4]}),
            ("'position_ids'", {"q": q, "position_ids": ids.T}),
            ("'position_ids'", {"q": q, "position_ids": ids.float()}),
            ("base", {"q": q, "rotary_emb_base": 0.0}),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                rope(**arguments)
