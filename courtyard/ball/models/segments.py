"""Trials cut into short segments, each with a start of its own (multiple shooting).

A path jumps when a bounce moves from before an action to after it, so gradients cannot fit a path with many of both.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.backend import jit
from courtyard.ball.world import DT
from courtyard.protocols import Schedule
from courtyard.training.trials import Trials

DECISIONS_PER_SEGMENT = 20
VELOCITY_STEP_COUNT = 3  # between the two readings that give a rough velocity


class Segment(NamedTuple):
    """Consecutive steps of one trial."""

    readings: Array  # zero where missing
    exists: Array  # whether each coordinate of `readings` is used
    actions: Array
    is_launch: Array  # whether it starts where its trial does
    rough_start: Array  # a state from its first readings


@jit
def cut_segments(trials: Trials, schedule: Schedule) -> Segment:
    """Return all segments along the first axis. One without a launch or a rough start has no readings."""
    length = min(schedule.step_count, schedule.first_step + DECISIONS_PER_SEGMENT * schedule.interval)
    indices = np.arange(0, schedule.step_count, length)[:, None] + np.arange(length + 1)
    is_valid = jnp.concatenate([trials.valid[:, :1], trials.valid], axis=1)[..., None]
    readings = jnp.where(is_valid, trials.readings, jnp.inf).at[:, indices].get(mode="fill", fill_value=jnp.inf)
    exists, actions = jnp.isfinite(readings), trials.actions.at[:, indices[:, :-1]].get(mode="fill", fill_value=0)
    readings, later = jnp.where(exists, readings, 0), min(VELOCITY_STEP_COUNT, length)
    velocity = (readings[:, :, later] - readings[:, :, 0]) / (later * DT) - actions[:, :, :later].cumsum(2).mean(2)
    is_launch = jnp.broadcast_to(indices[:, 0] == 0, exists.shape[:2])
    exists &= (is_launch | (exists[:, :, 0] & exists[:, :, later]).all(axis=-1))[..., None, None]
    segments = Segment(readings, exists, actions, is_launch, jnp.concatenate([readings[:, :, 0], velocity], axis=-1))
    return jax.tree.map(lambda values: jax.lax.collapse(values, 0, 2), segments)
