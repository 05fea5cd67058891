"""Aliases for the array shapes that recur in signatures, and small array operations."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

type Scalar = float | Float[Array, ""]
type Key = PRNGKeyArray
type Tree = Any  # any pytree of arrays, such as a state or an observation
type Action = Float[Array, "*action"]
type Plan = Float[Array, "horizon *action"]


def compute_norm(dx: Array, dy: Array) -> Array:
    """Return the Euclidean norm of `(dx, dy)`, with a finite gradient at zero."""
    return jnp.sqrt(dx * dx + dy * dy + 1e-30)


def clip_norm(actions: Array, max_norm: Scalar) -> Array:
    """Scale each action of shape (..., 2) whose norm exceeds `max_norm` down to that norm."""
    return actions * jnp.minimum(1, max_norm / compute_norm(actions[..., :1], actions[..., 1:]))


def replace_nan_with_inf(costs: Array) -> Array:
    """Return `costs` with infinity in place of NaN, so that a NaN is never the minimum."""
    return jnp.where(jnp.isnan(costs), jnp.inf, costs)


@jax.custom_batching.custom_vmap
def any_in_batch(flags: Array) -> Array:
    """Reduce with `any`, also across every enclosing `vmap`, so that a predicate stays a scalar."""
    return jnp.any(flags)


any_in_batch.def_vmap(lambda size, batched, flags: (any_in_batch(flags), False))
