"""The lesson's estimator: a finite difference of the last two visible readings."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import State
from courtyard.ball.world import DT
from courtyard.estimators.base import CallableFilter


class _Carry(NamedTuple):
    state: State
    age: Array  # steps since the last visible reading
    has_reading: Array


class TwoReadings(BallMethod, CallableFilter):
    """The last visible reading, and the velocity since the one before. It is not advanced, and ignores actions.

    Until there are two readings, the launcher's mean supplies what is missing.
    """

    reads_positions: ClassVar[bool] = True

    def init(self, reading: Readings, known: Courtyard, key: Key) -> _Carry:
        """Start from the launcher's mean."""
        prior = _Carry(known.task.launcher.get_prior()[0], jnp.zeros(()), jnp.array(False))
        return self.update(prior, jnp.zeros(2), reading, known, key)

    def update(self, carry: _Carry, previous_action: Action, reading: Readings, known: Courtyard, key: Key) -> _Carry:
        """Take a visible reading as the position."""
        age = carry.age + 1
        velocity = jnp.where(carry.has_reading, (reading.positions - carry.state[:2]) / (DT * age), carry.state[2:])
        state = jnp.where(reading.visible, jnp.concatenate([reading.positions, velocity]), carry.state)
        return _Carry(state, jnp.where(reading.visible, 0, age), carry.has_reading | reading.visible)

    def get_belief(self, carry: _Carry, known: Courtyard, key: Key) -> State:
        """Return the one believed state."""
        return carry.state


two_readings = TwoReadings()
"""The last visible reading, and the velocity since the one before."""
