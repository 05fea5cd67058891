"""Good plain JAX in two spellings, and NumPy: the baselines of every speed ratio. Leave their arithmetic alone."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

DAMP = math.exp(-0.35 * 0.02)
GLIDE = (1 - DAMP) / 0.35


def step_scalars(state: Array) -> Array:
    """Step one axis at a time."""

    def step_axis(p: Array, v: Array, top: float) -> tuple[Array, Array]:
        for _ in range(5):
            p, v = p + v * GLIDE, v * DAMP
            inside = jnp.clip(p, 0.1, top)
            p, v = 2 * inside - p, jnp.where(inside != p, -0.9 * v, v)
        return p, v

    (x, vx), (y, vy) = step_axis(state[0], state[2], 7.9), step_axis(state[1], state[3], 4.9)
    return jnp.stack([x, y, vx, vy])


def step_vectors(state: Array) -> Array:
    """Step both axes as vectors."""
    p, v, top = state[:2], state[2:], jnp.array([7.9, 4.9])
    for _ in range(5):
        p, v = p + v * GLIDE, v * DAMP
        low, high = p < 0.1, p > top
        p, v = jnp.where(low, 0.2 - p, jnp.where(high, 2 * top - p, p)), jnp.where(low | high, -0.9 * v, v)
    return jnp.concatenate([p, v])


def create_kernel(step: Callable[[Array], Array]) -> Callable[..., Array]:
    """Return a function from states (launches, 4) and nudges (launches, K, 2) to misses (launches, K)."""

    def compute_miss(state: Array, nudge: Array) -> Array:
        end, _ = jax.lax.scan(lambda s, _: (step(s), None), state.at[2:].add(nudge), length=81)
        return jnp.hypot(end[0] - 6.6, end[1] - 2.5)

    return jax.jit(jax.vmap(jax.vmap(compute_miss, (None, 0))))


def compute_numpy_misses(states: np.ndarray, nudges: np.ndarray) -> np.ndarray:
    """Compute the same in float64, which makes it the reference for the answers."""
    v = states[:, None, 2:].astype(float) + nudges
    p, top = states[:, None, :2] + np.zeros_like(v), np.array([7.9, 4.9])
    for _ in range(81 * 5):
        p, v = p + v * GLIDE, v * DAMP
        inside = np.clip(p, 0.1, top)
        p, v = 2 * inside - p, np.where(inside != p, -0.9 * v, v)
    return np.hypot(p[..., 0] - 6.6, p[..., 1] - 2.5)
