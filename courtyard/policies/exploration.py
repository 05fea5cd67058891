"""Random actions that persist. They carry the ball across the floor, where independent ones only shake it."""

import equinox as eqx
import jax.numpy as jnp

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import create_fast_stream
from courtyard.ball.sensor import Readings
from courtyard.protocols import Belief, Known

REPEAT_PROBABILITY = 0.75


class PersistentRandomActions(eqx.Module):
    """Repeats its last action or draws a new one. It is its own `Filter`, whose state is that action.

    Attributes:
        max_norm: The radius in m/s of the disc that actions are drawn from.
    """

    max_norm: Scalar

    def init(self, reading: Readings, known: Known, key: Key) -> Action:
        """Start with no action."""
        return jnp.zeros(2)

    def update(self, carry: Action, previous_action: Action, reading: Readings, known: Known, key: Key) -> Action:
        """Remember the action."""
        return previous_action

    def get_belief(self, carry: Action, known: Known, key: Key) -> Action:
        """Return the last action, padded to the size of a state."""
        return jnp.pad(carry, (0, 2))

    def select_action(self, belief: Belief, known: Known, key: Key) -> Action:
        """Return the last action with `REPEAT_PROBABILITY`, and otherwise a random one."""
        stream = create_fast_stream(key)
        repeats = stream.uniform(2) < REPEAT_PROBABILITY
        return jnp.where(repeats, belief.mean[:2], sample_disc(stream, 0, 1, self.max_norm)[0])
