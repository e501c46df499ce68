"""Names that `register` shares with the code behind it, which imports PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

Autocast = Literal["lower", "float32", "promote"]
Save = Callable[[Sequence[Any], Any], Sequence[Any]]

# The first values of `Route` in binding/Torch.h.
DIRECT, AUTOGRAD = range(2)
