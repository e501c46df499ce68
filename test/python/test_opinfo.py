"""PyTorch's own samples for each function that the library has, against float64."""

import functools
import itertools

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import reference
from harness import check, every_float, widened
from test_attention import TOLERANCE
from tilewright import ops

ATTENTION = "nn.functional.scaled_dot_product_attention"
SCALED_MM = "torch._scaled_mm"


@functools.cache
def infos():
    pytest.importorskip("expecttest", reason="PyTorch's OpInfo samples need expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    return {info.full_name: info for info in op_db}


def samples_of(name, device, dtype, grad=True):
    """The same calls each time, with other numbers."""
    samples = list(infos()[name].sample_inputs(device, dtype, grad, set_seed=False))
    assert samples
    return samples


def rms_norm(x, shape, weight=None, eps=None):
    """Ours takes one axis, and has another default."""
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    weight = None if weight is None else weight.flatten()
    return ops.rms_norm(x.flatten(-len(shape)), weight, eps).view(x.shape)


def cross_entropy(logits, *args, **kwargs):
    """Our loss is always f32."""
    return ops.cross_entropy(logits, *args, **kwargs).to(logits.dtype)


def torch_cov(x, **kwargs):
    """PyTorch's result takes the dtype of wider `aweights`, and ours does not."""
    return torch.cov(x, **kwargs).to(x.dtype)


# For the name of each OpInfo, our function and PyTorch's.
FUNCTIONS = {
    "bmm": (ops.matmul, torch.bmm),
    "cov": (ops.cov, torch_cov),
    "matmul": (ops.matmul, torch.matmul),
    "mm": (ops.matmul, torch.mm),
    "nn.functional.cross_entropy": (cross_entropy, functional.cross_entropy),
    "nn.functional.layer_norm": (ops.layer_norm, functional.layer_norm),
    "nn.functional.rms_norm": (rms_norm, functional.rms_norm),
    "repeat_interleave": (ops.repeat_interleave, torch.repeat_interleave),
}

# Over rows of two or three numbers, the terms of these gradients nearly cancel. Ours
# and eager's are then both noise of f32, and either may be over twice the other.
SLACK = {"cov": 1e-5, "nn.functional.rms_norm": 1e-6}


def check_call(name, sample, draws):
    """`draws` yields calls like `sample`."""
    count = 1 + len(sample.args)

    def call(function, *args):
        named = dict(zip(sample.kwargs, args[count:], strict=True))
        return function(*args[:count], **named)

    def make():
        drawn = next(draws)
        return drawn.input, *drawn.args, *drawn.kwargs.values()

    try:
        functions = [functools.partial(call, f) for f in FUNCTIONS[name]]
        # A covariance may have no degrees of freedom.
        check(*functions, make, slack=SLACK.get(name, 0.0), finite=name != "cov")
    except AssertionError as error:
        error.add_note(sample.summary())
        raise


def our_attention(q, k, v, mask, options):
    torch.manual_seed(1)
    return ops.scaled_dot_product_attention(q, k, v, **options | {"attn_mask": mask})


def torch_attention(q, k, v, mask, options):
    """It drops the weights that ours does."""
    plain = options | {"attn_mask": mask, "dropout_p": 0.0}
    if not options["dropout_p"]:
        return functional.scaled_dot_product_attention(q, k, v, **plain)
    # With these values, attention gives its weights.
    eye = torch.eye(k.shape[-2], dtype=v.dtype, device=v.device)
    eye = eye.expand(*k.shape[:-1], -1)
    probes = [x.detach().float() for x in (0 * q, k, eye)]
    kept = our_attention(*probes, None, options) != 0
    weights = functional.scaled_dot_product_attention(q, k, eye, **plain)
    v = v.repeat_interleave(kept.shape[-3] // v.shape[-3], -3)
    return weights * kept / (1 - options["dropout_p"]) @ v


def check_attention(sample):
    given = q, k, _, _ = sample.input, *sample.args, sample.kwargs.get("attn_mask")
    exact = [widened(x) for x in given]
    o = our_attention(*given, sample.kwargs)
    oracle = torch_attention(*exact, sample.kwargs)
    do = torch.randn_like(o)
    places = [i for i, x in enumerate(given) if x is not None and x.requires_grad]
    found = torch.autograd.grad(o, [given[i] for i in places], do)
    expected = torch.autograd.grad(oracle, [exact[i] for i in places], do.double())

    # The gradient of a score has the term sum(o * do), of an `o` that was rounded. In
    # these samples one key often has all of a row's weight, so the rest cancels.
    rounding = torch.finfo(o.dtype).eps * (oracle * do).abs().sum(-1).max().item()
    scale = q.shape[-1] ** -0.5
    reach = [scale * k.abs().max().item(), scale * q.abs().max().item(), 0, 1]
    floors = [0, *[rounding * reach[i] for i in places]]
    for ours, theirs, floor in zip(
        (o, *found), (oracle, *expected), floors, strict=True
    ):
        bound = max(TOLERANCE[o.dtype] * theirs.abs().max().item(), floor)
        assert_close(ours.double(), theirs, rtol=0, atol=bound)


class TestOpInfo:
    @every_float
    @pytest.mark.parametrize("name", FUNCTIONS)
    @pytest.mark.filterwarnings("ignore:cov.*degrees of freedom")
    def test_samples(self, device, name, dtype):
        draw = functools.cache(lambda _: samples_of(name, device, dtype))
        for i, sample in enumerate(draw(0)):
            check_call(name, sample, (draw(n)[i] for n in itertools.count()))

    @every_float
    def test_attention(self, device, dtype):
        for sample in samples_of(ATTENTION, device, dtype):
            check_attention(sample)

    def test_scaled_mm(self, device):
        for sample in samples_of(SCALED_MM, device, torch.float8_e4m3fn, grad=False):
            a, b, *scales = sample.input, *sample.args
            ours = ops.scaled_mm(a, b, *scales, torch.bfloat16)
            eager, oracle = (
                reference.scaled_mm(a, b, *[s.to(dtype) for s in scales], ours.dtype)
                for dtype in (torch.float32, torch.float64)
            )
            assert not reference.fault(ours, eager, oracle)


def test_every_op_that_has_samples_is_tested():
    ours = {n for n in infos() if n.rpartition(".")[2].lstrip("_") in ops.__all__}
    assert ours - {*FUNCTIONS} == {ATTENTION, SCALED_MM}
