"""Patched Transformers models under Trainer, DDP and FSDP2, against plain ones."""

import datetime

import pytest
import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.testing import assert_close

from test_transformers import apply, batch, models, transformers

RANKS = 2


def examples():
    """Of unequal lengths, so that a mean of each batch's mean would be wrong."""
    ids = torch.randint(3, 50, (8, 9), generator=torch.Generator().manual_seed(2))
    kept = torch.arange(9) < torch.tensor([9, 3, 5, 9, 2, 7, 4, 8])[:, None]
    return [
        {"input_ids": i, "attention_mask": k.long(), "labels": i.where(k, -100)}
        for i, k in zip(ids, kept, strict=True)
    ]


def train(model, folder, **options):
    """Each step's loss, the loss in evaluation, and the parameters."""
    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        max_steps=2,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        optim="sgd",
        learning_rate=0.1,
        logging_steps=1,
        save_steps=2,
        report_to=[],
        disable_tqdm=True,
        **options,
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=examples())
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert len(losses) == 2
    return losses, trainer.evaluate(examples())["eval_loss"], model.state_dict()


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("qwen2", {"gradient_checkpointing": True}),
        ("gemma2", {"label_smoothing_factor": 0.1}),
    ],
)
def test_trainer(family, options, tmp_path):
    pytest.importorskip("accelerate")
    plain, patched = models(family, "cpu")
    has_logits = []
    patched.register_forward_hook(
        lambda model, _, output: has_logits.append(output.logits is not None)
    )
    found = train(patched, tmp_path / "patched", **options)
    assert_close(found, train(plain, tmp_path, **options), rtol=2e-4, atol=2e-4)
    # Trainer smooths labels itself, and for that it asks for the logits.
    assert has_logits[0] == ("label_smoothing_factor" in options)

    saved = tmp_path / "patched" / "checkpoint-2"
    loaded = transformers.AutoModelForCausalLM.from_pretrained(saved)
    assert_close(loaded.state_dict(), patched.state_dict(), rtol=0, atol=0)


def fsdp(model, *apart):
    mesh = init_device_mesh("cpu", (RANKS,))
    for module in (*model.model.layers, *apart, model):
        fully_shard(module, mesh=mesh)
    return model


def fsdp_with_the_head_apart(model):
    return fsdp(model, model.lm_head)


def compare_ranks(plain, parallel, is_fused):
    """Two steps, in which each rank has one row, against the whole batch at once."""
    optimizers = [torch.optim.SGD(m.parameters(), lr=0.1) for m in (plain, parallel)]
    inputs = batch("cpu", "right")
    count = (inputs["labels"][:, 1:] != -100).sum()
    own = {key: x.chunk(RANKS)[distributed.get_rank()] for key, x in inputs.items()}
    for _ in range(2):
        plain.train()(**inputs).loss.backward()
        # The ranks' gradients are averaged.
        output = parallel.train()(**own, num_items_in_batch=count / RANKS)
        assert (output.logits is None) == is_fused
        output.loss.backward()
        for ours, theirs in zip(parallel.parameters(), plain.parameters(), strict=True):
            grad = getattr(ours.grad, "full_tensor", ours.grad.clone)()
            assert_close(grad, theirs.grad, rtol=2e-4, atol=2e-4)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()


def run_rank(rank, folder):
    distributed.init_process_group(
        "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=RANKS,
        timeout=datetime.timedelta(seconds=120),
    )
    # Llama's projections have biases here, and Qwen2's head is tied.
    for family in ("llama", "qwen2"):
        for wrap in (torch.nn.parallel.DistributedDataParallel, fsdp):
            plain, patched = models(family, "cpu")
            compare_ranks(plain, wrap(patched), is_fused=True)

    plain, patched = models("llama", "cpu")
    patched.gradient_checkpointing_enable()
    compare_ranks(plain, fsdp_with_the_head_apart(patched), is_fused=False)

    plain, sharded_first = (models("qwen2", "cpu")[0] for _ in range(2))
    apply(fsdp(sharded_first))
    compare_ranks(plain, sharded_first, is_fused=True)
    (folder / f"{rank}.done").touch()
    distributed.destroy_process_group()


def test_ddp_and_fsdp2(tmp_path, monkeypatch):
    """One test, so that the ranks start only once."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    torch.multiprocessing.spawn(run_rank, (tmp_path,), nprocs=RANKS)
    assert len(list(tmp_path.glob("*.done"))) == RANKS
