"""Ops under JAX's transformations. This is imported when a call meets a JAX array."""

from tilewright._jax.differentiation import call as call
from tilewright._jax.differentiation import call_registered as call_registered
from tilewright._jax.differentiation import derived_gradients as derived_gradients
