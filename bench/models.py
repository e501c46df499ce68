"""The products in the linear layers of some public models."""

import random

# From each model's published configuration: the hidden size, the widths of its queries
# and of its keys, the MLP's width, and the vocabulary.
MODELS = {
    "BERT base": (768, 768, 768, 3072, 30522),
    "GPT-2 large": (1280, 1280, 1280, 5120, 50257),
    "Llama 2 7B": (4096, 4096, 4096, 11008, 32000),
    "Llama 3.2 1B": (2048, 2048, 512, 8192, 128256),
    "Llama 3 8B": (4096, 4096, 1024, 14336, 128256),
    "Llama 3 70B": (8192, 8192, 1024, 28672, 128256),
    "Qwen3 0.6B": (1024, 2048, 1024, 3072, 151936),
    "Qwen2.5 7B": (3584, 3584, 512, 18944, 152064),
    "Gemma 2 2B": (2304, 2048, 1024, 9216, 256000),
    "Phi-3 mini": (3072, 3072, 3072, 8192, 32064),
}
TOKENS = [1, 4, 16, 64, 200, 512, 1000, 1536, 2048, 4096, 6000, 8192, 16384, 32768]
# Larger products only take longer to measure.
MOST_TERMS = 1 << 42

Shape = tuple[int, int, int, str]


def layer_shapes(count: int, seed: int = 0) -> list[Shape]:
    """M, N, K and the operand that is transposed, for a layer's three products."""
    draw = random.Random(seed)
    shapes: dict[Shape, None] = {}
    while len(shapes) < count:
        hidden, queries, keys, inner, words = draw.choice(list(MODELS.values()))
        outputs = [queries, keys, queries + 2 * keys, inner, 2 * inner, words]
        layers = [(hidden, n) for n in outputs] + [(queries, hidden), (inner, hidden)]
        (k, n), m = draw.choice(layers), draw.choice(TOKENS)
        # Nobody trains on a few tokens.
        gradients = [(m, k, n, ""), (n, k, m, "a")] if m >= 512 else []
        if m * n * k <= MOST_TERMS:
            shapes[draw.choice([(m, n, k, "b"), *gradients])] = None
    return list(shapes)
