"""Fixed-point sums, which do not depend on the order of additions.

A value below 2²⁰ becomes three 14-bit digits, so that a chunk's sums fit in int32. The host continues in float64,
which is exact for these multiples of 2⁻²² up to totals of two billion.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard.errors import InputError

_DIGIT_WEIGHTS = 2.0 ** np.array([6, -8, -22])


@jax.custom_jvp
def to_digits(values: Array) -> Array:
    """Return the digits of non-negative `values`, along a new last axis."""
    shifted = jnp.floor(values[..., None] * (1 / _DIGIT_WEIGHTS))
    return (shifted - jnp.floor(shifted * 2.0**-14) * 2.0**14).astype(jnp.int32)


@to_digits.defjvp
def _refuse_derivative(primals: Any, tangents: Any) -> Any:
    raise InputError("An evaluation has no derivative, since it picks among candidates. Differentiate step or a model.")


def from_digits(digits: Any) -> Any:
    """Return the value of sums of digits: exact for a NumPy array, and rounded to float32 for a JAX array."""
    return (digits * _DIGIT_WEIGHTS).sum(axis=-1)


def sum_exactly(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Sum on the host, at the same resolution."""
    return np.floor(values * np.float32(1 / _DIGIT_WEIGHTS[-1])).sum(axis=axis, dtype=float) * _DIGIT_WEIGHTS[-1]
