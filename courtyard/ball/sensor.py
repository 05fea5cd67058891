"""The noisy sensor and its curtain."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from courtyard.ball.world import World


class Readings(NamedTuple):
    """The sensor's output: a history with a leading axis of steps, or one reading without it.

    Attributes:
        positions: Noisy (x, y) in metres, shape (..., 2). NaN where the ball was hidden.
        visible: Whether the ball was seen, shape (...).
    """

    positions: Float[Array, "*steps 2"]
    visible: Bool[Array, "*steps"]


class PositionSensor(eqx.Module):
    """Reads the position with Gaussian noise of `known.sigma`, except behind the curtain."""

    def observe(self, state: Array, known: Any, key: Array) -> Readings:
        """Return one reading. In place of a key, `key` may hold the noise's two standard normals."""
        noise = key if jnp.issubdtype(key.dtype, jnp.floating) else jax.random.normal(key, (2,))
        visible = compute_curtain_depth(state[0], known.world) <= 0
        return Readings(jnp.where(visible, state[:2] + known.sigma * noise, jnp.nan), visible)

    def log_likelihood(self, observation: Readings, state: Array, known: Any) -> Array:
        """Return the log density of one reading, or the log probability that the ball is hidden."""
        density = jax.scipy.stats.norm.logpdf(observation.positions, state[:2], jnp.maximum(known.sigma, 1e-5)).sum()
        is_possible = observation.visible == (compute_curtain_depth(state[0], known.world) <= 0)
        return jnp.where(is_possible, jnp.where(observation.visible, density, 0), -jnp.inf)


position_sensor = PositionSensor()
"""The default sensor: the position with Gaussian noise, except behind the curtain."""


def compute_curtain_depth(x: Array, world: World) -> Array:
    """Return the distance to the curtain's nearer edge: positive where the ball is hidden, else zero or negative."""
    if world.curtain is None:
        return jnp.zeros_like(x)
    return jnp.minimum(x - world.curtain[0], world.curtain[1] - x)
