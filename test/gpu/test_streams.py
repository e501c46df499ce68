"""Streams, threads, CUDA graphs and devices."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import reference
import tilewright
from harness import detached, outputs_of, run_python, same_bits
from samples import every_op
from test_every_op import results_of
from tilewright import ops

# Long enough that work on a wrong stream would overtake it.
DELAY_CYCLES = 50_000_000


@every_op
def test_runs_on_the_current_stream(sample, device):
    x, *rest = detached(sample.make(device))
    expected = outputs_of(sample.op(x, *rest))
    late = torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        late.copy_(x)
        outputs = outputs_of(sample.op(late, *rest))
    torch.cuda.synchronize()
    assert all(map(same_bits, outputs, expected))


@every_op
def test_graph_replays_forward_and_backward(sample, device):
    args = sample.make(device, rows=300, width=1000)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()
    # With no warm-up, kernels may be compiled and loaded during the capture.
    with torch.cuda.graph(graph, stream=stream):
        captured = detached(results_of(sample.op, args))
    for old, new in zip(args, sample.make(device, rows=300, width=1000), strict=True):
        if torch.is_tensor(old):
            old.detach().copy_(new.detach())
    graph.replay()
    assert all(map(same_bits, captured, results_of(sample.op, args)))


def test_chain_of_dependent_launches(device):
    """Each kernel may start early, and must still wait for the one before."""
    x = torch.randn(32, 8192, device=device)

    def chain(after_each):
        y = x
        for _ in range(100):
            y = ops.rms_gate_norm(y, 0.1, 5.0)
            after_each()
        return y

    expected = chain(torch.cuda.synchronize)
    torch.cuda._sleep(DELAY_CYCLES)
    assert same_bits(chain(lambda: None), expected)


def test_new_threads_on_their_own_streams(device):
    inputs = [torch.randn(64, 200 * (i + 1), device=device) for i in range(8)]
    torch.cuda.synchronize()

    def work(x):
        with torch.cuda.stream(torch.cuda.Stream()):
            return [ops.rms_gate_norm(x, 1.0, 0.0) for _ in range(50)]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, inputs))
    torch.cuda.synchronize()
    for x, outputs in zip(inputs, results, strict=True):
        torch.testing.assert_close(outputs[0], reference.rms_gate_norm(x, 1.0, 0.0))
        assert all(torch.equal(y, outputs[0]) for y in outputs)


def test_compiled_with_cuda_graphs(device):
    def model(x, gamma):
        return ops.rms_gate_norm(x.sin(), gamma, 0.5) + 1

    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        args = torch.randn(16, 512, device=device), torch.randn((), device=device)
        torch.testing.assert_close(compiled(*args), model(*args))


@pytest.mark.parametrize(
    "imports", ["tilewright, triton, torch", "triton, torch, tilewright"]
)
def test_shares_a_process_with_triton(imports):
    code = f"""
import {imports}
x = torch.randn(8, 256, device="cuda")
first = tilewright.ops.rms_gate_norm(x, 1.0, 0.0)
def formula(x):
    return x * x.square().mean(-1, keepdim=True).sqrt().sigmoid()
torch.testing.assert_close(torch.compile(formula)(x), first)
half = tilewright.ops.rms_gate_norm(x.half(), 1.0, 0.0)
print(torch.allclose(half.float(), first, atol=1e-2))
"""
    assert run_python(code) == "True"


def test_tensors_on_different_devices(device):
    a = torch.randn(4, 8, device=device)
    with pytest.raises(tilewright.ArgumentError, match=r"'b'.*CUDA.*CPU"):
        ops.geglu(a, a.cpu())


def test_device_that_is_not_current():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    x = torch.randn(4, 8, device="cuda:1")
    torch.testing.assert_close(
        ops.rms_gate_norm(x, 1, 0), reference.rms_gate_norm(x, 1, 0)
    )
    assert torch.cuda.current_device() == 0


def test_out_of_memory_is_pytorchs_error(device):
    x = torch.ones(1, device=device).expand(2**20, 2**20)
    with pytest.raises(torch.OutOfMemoryError):
        ops.rms_gate_norm(x, 1.0, 0.0)


def test_a_stream_of_a_green_context_gets_a_cluster_that_fits():
    """Rows this long take a cluster of 16, for which 8 SMs have no room."""
    green = pytest.importorskip("torch.cuda.green_contexts")
    if not green.SUPPORTED:
        pytest.skip("needs green contexts")
    x = torch.randn(4, 131072, device="cuda")
    expected = tilewright.ops.rms_gate_norm(x, 1.0, 0.0)
    torch.cuda.synchronize()
    context = green.GreenContext.create(num_sms=8, device_id=0)
    with torch.cuda.stream(context.Stream()):
        y = tilewright.ops.rms_gate_norm(x, 1.0, 0.0)
    torch.cuda.synchronize()
    torch.testing.assert_close(y, expected)
