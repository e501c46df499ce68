"""Tilewright: GPU ops from a small tile language, for any DLPack tensor."""

import importlib
import math
from typing import TYPE_CHECKING

from tilewright import _C
from tilewright import random as random
from tilewright._errors import ArgumentError as ArgumentError
from tilewright._errors import CompileError as CompileError
from tilewright._errors import CompileWarning as CompileWarning
from tilewright._errors import DataError as DataError
from tilewright._errors import Error as Error
from tilewright._errors import check as check
from tilewright._lang.creation import *  # noqa: F403
from tilewright._lang.dtypes import *  # noqa: F403
from tilewright._lang.elementwise import *  # noqa: F403
from tilewright._lang.function import op as op
from tilewright._lang.kernels import *  # noqa: F403
from tilewright._lang.reductions import *  # noqa: F403
from tilewright._lang.shapes import *  # noqa: F403
from tilewright._lang.sorting import *  # noqa: F403
from tilewright._lang.tensor import Span as Span
from tilewright._lang.tensor import Tensor as Tensor
from tilewright._op import Op as Op
from tilewright._op import load as load
from tilewright._register import register as register
from tilewright._tuning import Trial as Trial
from tilewright._tuning import get_tuning as get_tuning
from tilewright._tuning import set_tuning as set_tuning

__version__: str = _C.version()

e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
newaxis = None

if TYPE_CHECKING:
    from tilewright import nn as nn
    from tilewright import ops as ops
    from tilewright import transformers as transformers
else:
    # `import *` must not hide Python's `sum` or NumPy's `exp`.
    __all__ = [
        "ArgumentError",
        "CompileError",
        "DataError",
        "Error",
        "Op",
        "Trial",
        "check",
        "get_tuning",
        "load",
        "register",
        "set_tuning",
    ]

    def __getattr__(name):
        # These import PyTorch, which takes seconds.
        if name in ("nn", "ops", "transformers"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
