"""The noisy sensor and its curtain."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from courtyard._internal.arrays import Scalar
from courtyard.ball.world import World


class Readings(NamedTuple):
    """The sensor's output: a history with a leading axis of steps, or one reading without it.

    Attributes:
        positions: Noisy (x, y) in metres, shape (..., 2). NaN where the ball was hidden.
        visible: Whether the ball was seen, shape (...).
    """

    positions: Float[Array, "*steps 2"]
    visible: Bool[Array, "*steps"]


def read_sensor(states: Array, noise: Array, sigma: Scalar, world: World, hidden_value: float = jnp.nan) -> Readings:
    """Return one reading per state. `noise` holds standard normals, so that every `sigma` scales the same draws.

    Readings that leave compiled code use `hidden_value=0`, since `jax.debug_nans` stops at any NaN in a result.
    """
    visible = compute_curtain_depth(states[..., 0], world) <= 0
    return Readings(jnp.where(visible[..., None], states[..., :2] + sigma * noise, hidden_value), visible)


def mask_hidden(readings: Readings) -> np.ndarray:
    """Return the positions as a NumPy array, with NaN where the ball was hidden."""
    return np.where(np.asarray(readings.visible)[..., None], readings.positions, np.nan)


def compute_curtain_depth(x: Array, world: World) -> Array:
    """Return the distance to the curtain's nearer edge: positive where the ball is hidden, else zero or negative."""
    if world.curtain is None:
        return jnp.zeros_like(x)
    return jnp.minimum(x - world.curtain[0], world.curtain[1] - x)
