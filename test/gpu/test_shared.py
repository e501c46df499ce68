"""The CPU suite's op tests, with their tensors on the GPU."""

from test_attention import TestDense, TestNaturalAttention, TestPacked, TestPaged
from test_cov import TestCov
from test_cross_entropy import TestCrossEntropy, TestCrossEntropyWithGrad
from test_every_op import TestEveryOp, TestEveryOpCompiled
from test_everyday_gradients import TestEverydayGradients
from test_fused_linear_cross_entropy import TestFusedLinearCrossEntropy
from test_gathered_products import TestGatheredProducts
from test_geglu import TestGeglu
from test_geglu_mlp import TestGegluMlp
from test_gradients import TestDerived, TestElementwise, TestOpFiles, TestTools
from test_grouped_mm import TestGroupedMm
from test_lang_arrays import TestLangArrays
from test_lang_control import TestLangControl
from test_lang_dtypes import TestLangDtypes
from test_lang_effects import TestLangEffects
from test_lang_elementwise import TestLangElementwise
from test_lang_examples import TestLangExamples
from test_lang_host import TestLangHost
from test_lang_order import TestLangOrder
from test_lang_philox import TestLangPhilox
from test_lang_products import TestLangProducts
from test_lang_random import TestLangRandom
from test_lang_recipes import TestLangRecipes
from test_lang_spans import TestLangSpans
from test_layers import TestLayers
from test_matmul import TestMatmul
from test_norms import TestNorms
from test_opinfo import TestOpInfo
from test_quantized import TestInt4Matmul, TestQuantize, TestScaledMm
from test_random_gradients import test_random_op, test_random_resampling
from test_repeat_interleave import TestRepeatEach, TestRepeatInterleave
from test_rms_gate_norm import TestRmsGateNorm
from test_rope import TestRope
from test_tracing import TestTracing

__all__ = [
    "TestCov",
    "TestCrossEntropy",
    "TestCrossEntropyWithGrad",
    "TestDense",
    "TestDerived",
    "TestElementwise",
    "TestEveryOp",
    "TestEveryOpCompiled",
    "TestEverydayGradients",
    "TestFusedLinearCrossEntropy",
    "TestGatheredProducts",
    "TestGeglu",
    "TestGegluMlp",
    "TestGroupedMm",
    "TestInt4Matmul",
    "TestLangArrays",
    "TestLangControl",
    "TestLangDtypes",
    "TestLangEffects",
    "TestLangElementwise",
    "TestLangExamples",
    "TestLangHost",
    "TestLangOrder",
    "TestLangPhilox",
    "TestLangProducts",
    "TestLangRandom",
    "TestLangRecipes",
    "TestLangSpans",
    "TestLayers",
    "TestMatmul",
    "TestNaturalAttention",
    "TestNorms",
    "TestOpFiles",
    "TestOpInfo",
    "TestPacked",
    "TestPaged",
    "TestQuantize",
    "TestRepeatEach",
    "TestRepeatInterleave",
    "TestRmsGateNorm",
    "TestRope",
    "TestScaledMm",
    "TestTools",
    "TestTracing",
    "test_random_op",
    "test_random_resampling",
]
