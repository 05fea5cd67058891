"""Least-squares fits. Where the readings do not determine a line, the launcher's mean supplies what is missing."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard.ball.physics import advance_without_contacts, compute_reach
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.rollout import scan_states
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import State
from courtyard.ball.world import DT

LINE_READING_COUNT = 10


class LineFit(BallMethod, eqx.Module):
    """Fits a line through the last ten visible readings."""

    reads_positions: ClassVar[bool] = True

    def __call__(self, readings: Readings, known: Courtyard, key: Key) -> State:
        """Return the line's value at the last of those readings, and its slope. It is not advanced to the nudge."""
        steps = jnp.arange(len(readings.visible))
        used = readings.visible & (jnp.cumsum(readings.visible[::-1])[::-1] <= LINE_READING_COUNT)
        last_step = jnp.max(jnp.where(used, steps, 0))
        return jnp.concatenate(_fit_line(DT * (steps - last_step), readings.positions, used, known))


class FrictionFit(BallMethod, eqx.Module):
    """Fits the coasting curve through all visible readings. It ignores walls and posts."""

    reads_positions: ClassVar[bool] = True

    def __call__(self, readings: Readings, known: Courtyard, key: Key) -> State:
        """Return the curve's state at the nudge."""
        world, times = known.world, DT * jnp.arange(len(readings.visible))
        drift = scan_states(lambda state, _: advance_without_contacts(state, world), jnp.zeros(4), len(times) - 1)[1]
        reach = compute_reach(world.friction, times)
        start, velocity = _fit_line(reach, readings.positions - drift[:, :2], readings.visible, known)
        return drift[-1] + jnp.append(start + velocity * reach[-1], velocity * jnp.exp(-world.friction * times[-1]))


line_fit = LineFit()
"""A line through the last ten visible readings."""

friction_fit = FrictionFit()
"""The coasting curve through all visible readings."""


def _fit_line(inputs: Array, positions: Array, used: Array, known: Courtyard) -> tuple[Array, Array]:
    """Return each axis's intercept and slope."""
    prior, count = known.task.launcher.get_prior()[0], used.sum()

    def average(values: Array) -> Array:
        return jnp.where(used[:, None], values, 0).sum(axis=0) / jnp.maximum(count, 1)

    mean_input, mean_position = average(inputs[:, None]), average(positions)
    offsets = inputs[:, None] - mean_input
    variance = average(offsets**2)
    slope = jnp.where(variance > 1e-12, average(offsets * (positions - mean_position)) / variance, prior[2:])
    return jnp.where(count > 0, mean_position - slope * mean_input, prior[:2]), slope
