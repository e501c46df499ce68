"""A module fuses only plain layers, and calls any others."""

import contextlib
from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn.modules import module as hooks
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import reference
from harness import CallLog, leaves
from tilewright.nn import GEGLUMLP, RMSGateNorm


class LoRA(nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base = base
        self.a = nn.Parameter(torch.randn_like(base.weight[:1]))
        self.b = nn.Parameter(torch.randn_like(base.weight[:, :1]))

    @property
    def weight(self):
        return self.base.weight

    def forward(self, x):
        return self.base(x) + x @ self.a.T @ self.b.T


class Shifted(nn.Linear):
    def forward(self, x):
        return super().forward(x) + 1


class Scaled(torch.Tensor):
    """As a quantized weight, it holds something other than its value."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is not nn.functional.linear:
            return super().__torch_function__(func, types, args, kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            return 3 * func(*args)


def weight_as(convert):
    def change(layer):
        layer.weight = nn.Parameter(convert(layer.weight.detach()), False)

    return change


def triple(layer, tensors, *_):
    return (3 * tensors[0],) if isinstance(layer, nn.Linear) else None


def triple_output(layer, inputs, output):
    return 3 * output if isinstance(layer, nn.Linear) else None


def pruned(layer):
    prune.l1_unstructured(layer, "weight", 0.5)
    # As an optimizer's step does, this leaves `layer.weight` behind.
    layer.weight_orig.data.mul_(2)


# Each changes a layer, and may return its replacement or something to undo.
CHANGES = {
    "bias": lambda m: setattr(m, "bias", nn.Parameter(torch.ones_like(m.weight[:, 0]))),
    "lora": LoRA,
    "wrapper": lambda m: nn.Sequential(m, nn.Tanh()),
    "subclass": lambda m: setattr(m, "__class__", Shifted),
    "own_forward": lambda m: setattr(m, "forward", lambda x: x @ m.weight.T + 1),
    "patched_class": lambda m: mock.patch.object(
        nn.Linear, "forward", lambda m, x: x @ m.weight.T + 1
    ),
    "pruning": pruned,
    "parametrization": parametrizations.weight_norm,
    "weight_subclass": weight_as(lambda w: w.as_subclass(Scaled)),
    "sparse_weight": weight_as(torch.Tensor.to_sparse),
    "pre_hook": lambda m: m.register_forward_pre_hook(triple),
    "hook": lambda m: m.register_forward_hook(triple_output),
    "backward_pre_hook": lambda m: m.register_full_backward_pre_hook(triple),
    "backward_hook": lambda m: m.register_full_backward_hook(triple),
    "global_pre_hook": lambda m: hooks.register_module_forward_pre_hook(triple),
    "global_hook": lambda m: hooks.register_module_forward_hook(triple_output),
    "global_backward_pre_hook": lambda m: hooks.register_module_full_backward_pre_hook(
        triple
    ),
    "global_backward_hook": lambda m: hooks.register_module_full_backward_hook(triple),
}


def formula(mlp, x):
    return mlp.down_proj(reference.geglu(mlp.gate_proj(x), mlp.up_proj(x)))


def results(mlp, x, y):
    return y, torch.autograd.grad(y.square().sum(), leaves([x, *mlp.parameters()]))


def ops_in(graph):
    return [str(n.target) for n in graph.nodes if "tilewright" in str(n.target)]


class TestLayers:
    def test_bias_is_added(self, device):
        mlp = GEGLUMLP(1, 1, device=device)
        mlp.down_proj.bias = nn.Parameter(torch.ones(1, device=device))
        assert mlp(torch.zeros(1, 1, device=device)).tolist() == [[1]]

    @pytest.mark.parametrize("name", ["gate_proj", "up_proj", "down_proj"])
    @pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
    def test_changed_layer_is_called(self, device, change, name):
        mlp = GEGLUMLP(4, 6, device=device)
        x = torch.randn(3, 4, device=device, requires_grad=True)
        changed = change(getattr(mlp, name))
        if isinstance(changed, nn.Module):
            setattr(mlp, name, changed)
        with changed if hasattr(changed, "__exit__") else contextlib.nullcontext():
            assert_close(results(mlp, x, mlp(x)), results(mlp, x, formula(mlp, x)))

    def test_input_subclass_gets_its_own_product(self, device):
        mlp = GEGLUMLP(4, 6, device=device)
        x = torch.randn(3, 4, device=device).as_subclass(Scaled)
        assert_close(mlp(x), formula(mlp, x))

    def test_plain_layers_are_fused(self, device):
        mlp, x = GEGLUMLP(4, 6, device=device), torch.randn(3, 4, device=device)
        mlp.up_proj.register_forward_hook(triple_output).remove()
        mlp.register_forward_hook(triple_output)
        with CallLog() as log:
            mlp(x)
        fused = ["tilewright.geglu_mlp.default"]
        assert [str(op) for op, _ in log.calls] == fused
        for strict in (False, True):
            assert ops_in(torch.export.export(mlp, (x,), strict=strict).graph) == fused

    @pytest.mark.parametrize("change", ["bias", "lora", "hook", "own_forward"])
    def test_change_after_compiling(self, device, change):
        mlp, x = GEGLUMLP(4, 6, device=device), torch.randn(3, 4, device=device)
        torch.compiler.reset()
        compiled = torch.compile(mlp, fullgraph=True, backend="aot_eager")
        assert_close(compiled(x), formula(mlp, x))
        if isinstance(changed := CHANGES[change](mlp.up_proj), nn.Module):
            mlp.up_proj = changed
        if change == "hook":
            # PyTorch does not notice a new hook on a module that it has compiled.
            torch.compiler.reset()
        assert_close(compiled(x), formula(mlp, x))

    def test_flop_counter_does_not_upset_a_checkpoint(self, device):
        mlp, x = GEGLUMLP(4, 6, device=device), torch.randn(3, 4, device=device)
        with FlopCounterMode(display=False):
            y = checkpoint(mlp, x, use_reentrant=False)
        assert_close(results(mlp, x, y), results(mlp, x, formula(mlp, x)))

    def test_own_parameters_may_be_pruned_or_parametrized(self, device):
        norm, x = RMSGateNorm(2.0, 3.0, device=device), torch.randn(3, 4, device=device)
        prune.l1_unstructured(norm, "gamma", 1)
        nn.utils.parametrize.register_parametrization(norm, "beta", nn.Hardtanh())
        assert_close(norm(x), x * torch.tensor(1.0).sigmoid())
