import pytest
import torch

import reference
import tilewright
from harness import check, every_float, randn
from tilewright import ops


def arguments(device, ends, rows, dtype=torch.float32, picks=None):
    x, weights = (
        randn((rows, 40), dtype, device),
        randn((len(ends), 40, 24), dtype, device),
    )
    picked = None if picks is None else torch.randint(rows, (picks,), device=device)
    return x, weights, torch.tensor(ends, dtype=torch.int32, device=device), picked


class TestGroupedMm:
    @every_float
    @pytest.mark.parametrize(
        ("ends", "rows"),
        [([3, 3, 9], 9), ([0, 0, 5], 8), ([129, 130, 300], 300), ([17] * 3 + [60], 64)],
    )
    def test_groups(self, device, dtype, ends, rows):
        check(
            ops.grouped_mm,
            reference.grouped_mm,
            lambda: arguments(device, ends, rows, dtype),
        )

    @pytest.mark.parametrize("rows", [1, 7, 500])
    def test_rows_picked_often_or_never(self, device, rows):
        check(
            ops.grouped_mm,
            reference.grouped_mm,
            lambda: arguments(device, [40, 90], rows, picks=100),
        )

    def test_no_groups(self, device):
        x, weights, offsets, _ = arguments(device, [], 5)
        assert torch.equal(ops.grouped_mm(x, weights, offsets), x.new_zeros(5, 24))

    def test_what_another_group_holds_does_not_show(self, device):
        x, weights, offsets, _ = arguments(device, [2, 4], 6)
        with torch.no_grad():
            x[2:] = weights[1] = torch.nan
        y = ops.grouped_mm(x, weights, offsets)
        dx, dweights = torch.autograd.grad(y, (x, weights), torch.ones_like(y))
        torch.testing.assert_close(y[:2], x[:2] @ weights[0])
        assert not y[4:].any() and not dx[4:].any()
        assert dx[:2].isfinite().all() and dweights[0].isfinite().all()

    @pytest.mark.parametrize("ends", [[3, 2], [-1, 2], [2, 7]])
    def test_bad_offsets(self, device, ends):
        with pytest.raises(tilewright.DataError, match="'offsets' must not decrease"):
            ops.grouped_mm(*arguments(device, ends, 6)).cpu()
            tilewright.check()

    def test_bad_rows(self, device):
        *args, rows = arguments(device, [2, 4], 6, picks=4)
        rows[3] = 6
        with pytest.raises(tilewright.DataError, match="'rows' must hold row numbers"):
            ops.grouped_mm(*args, rows).cpu()
            tilewright.check()

    def test_bad_shapes(self, device):
        x, weights, offsets, _ = arguments(device, [2, 4], 6)
        with pytest.raises(
            tilewright.ArgumentError, match="'weights' must have rank 3"
        ):
            ops.grouped_mm(x, weights[0], offsets)
        with pytest.raises(tilewright.ArgumentError, match=r"'offsets'.*2.*1"):
            ops.grouped_mm(x, weights, offsets[:1])
