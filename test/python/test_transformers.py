"""Patched Transformers models, against the same models unpatched."""

import copy

import pytest
import torch
from torch.testing import assert_close

import tilewright

transformers = pytest.importorskip("transformers")
apply = tilewright.transformers.apply

FAMILIES = {
    "llama": {"attention_bias": True, "mlp_bias": True},
    "mistral": {"sliding_window": 4},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {},
    "qwen3_moe": {
        "num_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 8,
        "mlp_only_layers": [0],
    },
    "gemma": {},
    "gemma2": {
        "sliding_window": 4,
        "attn_logit_softcapping": 0.5,
        "final_logit_softcapping": 2.0,
    },
    "gemma3_text": {"sliding_window": 4},
}


def models(family, device):
    torch.manual_seed(0)
    sizes = {
        "vocab_size": 50,
        "hidden_size": 16,
        "intermediate_size": 24,
        "head_dim": 8,
    }
    counts = {
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    }
    config = transformers.AutoConfig.for_model(
        family, **sizes, **counts, initializer_range=0.3, **FAMILIES[family]
    )
    plain = transformers.AutoModelForCausalLM.from_config(
        config, attn_implementation="eager"
    ).to(device)
    for name, weight in plain.named_parameters():
        if "norm" in name:
            weight.data += 0.2 * torch.randn_like(weight)
    patched = copy.deepcopy(plain)
    apply(patched)
    return plain, patched


def batch(device, kind="plain"):
    ids = torch.randint(3, 50, (2, 9), generator=torch.Generator().manual_seed(1)).to(
        device
    )
    inputs = {"input_ids": ids, "labels": ids.clone()}
    if kind in ("left", "right"):
        mask = torch.ones_like(ids)
        mask[0, slice(3) if kind == "left" else slice(6, 9)] = 0
        inputs["attention_mask"] = mask
        # Nothing is predicted from a pad, and no pad is predicted.
        inputs["labels"][(mask == 0) | (mask.roll(1, 1) == 0)] = -100
    if kind == "packed":
        inputs["position_ids"] = ids.new_tensor([[0, 1, 2, 3, 0, 1, 2, 3, 4]] * 2)
        inputs["use_cache"] = False
    if kind == "counted":
        inputs["num_items_in_batch"] = ids.new_tensor(40)
    return inputs


def step(model, inputs):
    loss = model.train()(**inputs).loss
    loss.backward()
    return loss, {
        name: p.grad for name, p in model.named_parameters() if p.requires_grad
    }


def assert_same_step(plain, patched, inputs, tolerance=2e-4):
    assert_close(
        step(patched, inputs), step(plain, inputs), rtol=tolerance, atol=tolerance
    )


class TestTransformers:
    @pytest.mark.parametrize("family", FAMILIES)
    @pytest.mark.parametrize("kind", ["plain", "left", "right", "packed", "counted"])
    def test_a_training_step(self, device, family, kind):
        assert_same_step(*models(family, device), batch(device, kind))

    @pytest.mark.parametrize("family", FAMILIES)
    def test_generate(self, device, family):
        inputs = batch(device, "left")
        del inputs["labels"]
        options = {"max_new_tokens": 3, "do_sample": False, "pad_token_id": 0}
        assert_close(
            *[m.eval().generate(**inputs, **options) for m in models(family, device)]
        )

    def test_logits_stay_out_only_while_training(self, device):
        plain, patched = models("llama", device)
        inputs = batch(device)
        assert patched.train()(**inputs).logits is None
        assert_close(
            *[m.eval()(**inputs).logits for m in (patched, plain)], rtol=1e-4, atol=1e-4
        )
        assert_close(patched.state_dict(), plain.state_dict())

    def test_the_routers_loss_is_kept(self, device):
        assert_same_step(
            *models("qwen3_moe", device), batch(device) | {"output_router_logits": True}
        )

    def test_a_head_with_a_bias(self, device):
        plain, patched = models("llama", device)
        bias = torch.randn(50, device=device)
        for model in (plain, patched):
            model.lm_head.bias = torch.nn.Parameter(bias.clone())
        assert_same_step(plain, patched, batch(device))

    @pytest.mark.parametrize("reentrant", [False, True])
    def test_gradient_checkpointing(self, device, reentrant):
        plain, patched = models("qwen3", device)
        patched.gradient_checkpointing_enable({"use_reentrant": reentrant})
        assert_same_step(plain, patched, batch(device))

    def test_autocast(self, device):
        plain, patched = models("llama", device)
        with torch.autocast(device, torch.float16):
            losses = [m.train()(**batch(device)).loss for m in (plain, patched)]
        losses[1].backward()
        assert_close(*losses, rtol=5e-3, atol=0)

    @pytest.mark.parametrize("family", ["llama", "qwen2", "gemma2"])
    @pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
    def test_gradients_under_autocast(self, device, family, dtype):
        """Their error against float32 is at most twice the unpatched model's."""

        def gradients(model, enabled):
            with torch.autocast(device, dtype, enabled):
                loss = model.train()(**batch(device, "right")).loss
            grads = torch.autograd.grad(loss, list(model.parameters()))
            return torch.cat([grad.flatten() for grad in grads])

        plain, patched = models(family, device)
        exact = gradients(plain, False)
        ours, theirs = ((gradients(m, True) - exact).norm() for m in (patched, plain))
        assert ours <= 2 * theirs

    def test_lora(self, device):
        peft = pytest.importorskip("peft")
        config = peft.LoraConfig(
            task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False
        )
        plain = peft.get_peft_model(models("llama", device)[0], config)
        patched = copy.deepcopy(plain)
        assert apply(patched)["LlamaMLP"] == 2
        assert_same_step(plain, patched, batch(device))

    @pytest.mark.parametrize("family", ["llama", "qwen3_moe", "gemma3_text"])
    def test_compile(self, device, family):
        torch.compiler.reset()
        plain, patched = models(family, device)
        patched.compile(backend="aot_eager", fullgraph=True)
        assert_same_step(plain, patched, batch(device))

    @pytest.mark.parametrize("family", ["qwen3", "gemma2"])
    def test_hidden_states(self, device, family):
        inputs = batch(device) | {"output_hidden_states": True}
        found = [m.train()(**inputs).hidden_states for m in models(family, device)]
        assert_close(*found, rtol=2e-4, atol=2e-4)

    @pytest.mark.parametrize(
        "name",
        [
            "input_layernorm",
            "post_attention_layernorm",
            "self_attn.q_norm",
            "self_attn.k_proj",
            "mlp",
            "mlp.down_proj",
        ],
    )
    def test_a_layer_with_a_hook_is_still_called(self, device, name):
        both = models("qwen3", device)
        for model in both:
            layer = model.model.layers[0].get_submodule(name)
            layer.register_forward_hook(lambda _, inputs, y: y + 1)
        assert_same_step(*both, batch(device))

    @pytest.mark.parametrize("family", FAMILIES)
    def test_generate_from_whole_sequences(self, device, family):
        """A call with no mask fills the cache, and the next one reads it."""

        def logits(model):
            ids = batch(device)["input_ids"]
            cache = model.eval()(ids[:, :7]).past_key_values
            return model(ids[:, 7:], past_key_values=cache).logits

        assert_close(*map(logits, models(family, device)), rtol=2e-4, atol=2e-4)

    def test_another_attention_can_be_chosen_later(self, device):
        plain, patched = models("gemma3_text", device)
        patched.set_attn_implementation("eager")
        assert_same_step(plain, patched, batch(device))

    @pytest.mark.parametrize("family", ["mistral", "qwen3"])
    def test_a_step_neither_waits_nor_copies_nor_adds(self, device, family):
        model = models(family, device)[1].train()
        with torch.profiler.profile(
            activities=[torch.profiler.ProfilerActivity.CPU],
            record_shapes=True,
            acc_events=True,
        ) as profile:
            model(**batch(device)).loss.backward()
        for event in profile.events():
            assert event.name != "aten::is_nonzero"
            if event.name in ("aten::clone", "aten::add", "aten::add_", "aten::cat"):
                # Activations have the batch's 2 sequences, and then two axes or more.
                shape = event.input_shapes[0]
                assert len(shape) < 3 or shape[0] != 2, event.name


def test_it_reports_what_it_patched_and_leaves_the_rest():
    model, _ = models("qwen3", "cpu")
    model.model.layers[0].mlp.act_fn = torch.nn.ReLU()
    assert apply(model) == {
        "Qwen3ForCausalLM": 1,
        "Qwen3Model": 1,
        "Qwen3DecoderLayer": 2,
        "Qwen3RMSNorm": 9,
        "Qwen3MLP": 1,
        "Qwen3Attention": 2,
    }
    assert apply(model) == {}


def test_an_unknown_model():
    config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=1)
    with pytest.raises(tilewright.ArgumentError, match=r"llama, mistral.*is a gpt2"):
        apply(transformers.GPT2Model(config))


def test_a_real_checkpoint():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        plain = transformers.AutoModelForCausalLM.from_pretrained(
            name, num_hidden_layers=2, dtype=torch.float32
        )
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    patched = copy.deepcopy(plain)
    apply(patched)
    ids = tokenizer("A tile compiler", return_tensors="pt").input_ids
    assert_same_step(plain, patched, {"input_ids": ids, "labels": ids}, 2e-3)
