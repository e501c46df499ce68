"""The benchmark's workloads by kind, each as a ratio to its fastest peer."""

import re

from verdicts import Entry, best_peer, ours_in, time_of

# The first that matches a workload's group and name takes it.
_FAMILIES = {
    "Everyday ops": r"^everyday",
    "Everyday ops with derived gradients": r"^gradient",
    "Attention from its formula, with derived gradients": r"formula.* with gradients",
    "Attention from its formula": r"formula",
    "Attention with a soft cap or a window": r"FlexAttention",
    "Attention with gradients": r"attention.* with gradients|flash_bwd",
    "Attention": r"attention, cuDNN",
    "Decoding": r"decod|paged",
    "Tutorial kernels, beside Triton's": r"tutorial(?!.* in Python)",
    "8-bit and 4-bit products": r"scaled_mm|w4a16|int4",
    "Grouped and gathered products": r"moe|grouped|conv3x3",
    "Products in f32": r"(matmul|geglu_mlp|fused_linear.*) f32",
    "Products in 16 bits": r"matmul|geglu_mlp",
    "Fused linear cross entropy": r"fused_linear(?!.* in 256 MiB)",
    "Cross entropy": r" cross_entropy",
    "Norms, rotations, activations and repeats": r" (rms_gate|rope|geglu|repeat)",
    "Covariance": r" cov",
}


def ratios_by_family(cases: dict[str, Entry]) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {name: [] for name in _FAMILIES}
    for entry in cases.values():
        text = f"{entry['group']} {entry['name']}"
        name = next((n for n, p in _FAMILIES.items() if re.search(p, text)), None)
        ours = time_of(entry, ours_in(entry))
        theirs = time_of(entry, best_peer(entry) or "")
        # Where an everyday op is held to a copy, no peer is worth beating.
        is_idle = entry["group"] == "everyday" and entry["target"]["versus"] == "copy"
        if name and ours and theirs and not is_idle:
            found[name].append(theirs / ours)
    return {name: ratios for name, ratios in sorted(found.items()) if ratios}
