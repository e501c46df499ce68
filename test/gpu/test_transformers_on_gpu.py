"""The patched Transformers models, on the GPU."""

from test_transformers import TestTransformers

__all__ = ["TestTransformers"]
