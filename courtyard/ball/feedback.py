"""A feedback controller with no model. A task that it solves says little about a model."""

from itertools import product
from typing import Any

import equinox as eqx
import jax.numpy as jnp

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard.protocols import Belief

POSITION_GAINS, VELOCITY_GAINS = (0.05, 0.1, 0.2, 0.4, 0.7, 1.2), (0.0, 0.25, 0.5, 0.75, 1.0)


class Feedback(eqx.Module):
    """Pushes towards the goal and against the velocity: proportional-derivative control.

    Attributes:
        position_gain: The impulse in m/s per metre to the goal.
        velocity_gain: The share of the velocity that the impulse cancels.
    """

    position_gain: Scalar
    velocity_gain: Scalar

    def select_action(self, belief: Belief, known: Any, key: Key) -> Action:
        """Return the impulse."""
        offset = jnp.array(known.task.goal) - belief.mean[:2]
        return self.position_gain * offset - self.velocity_gain * belief.mean[2:]


FEEDBACK_POLICIES = tuple(Feedback(*gains) for gains in product(POSITION_GAINS, VELOCITY_GAINS))
