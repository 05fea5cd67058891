"""Policies that ignore their belief."""

import equinox as eqx
import jax.numpy as jnp

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import create_fast_stream
from courtyard.protocols import Belief, Known


class NoActions(eqx.Module):
    """Lets the ball roll."""

    def select_action(self, belief: Belief, known: Known, key: Key) -> Action:
        """Return zero."""
        return jnp.zeros(2)


class RandomActions(eqx.Module):
    """Draws each action uniformly from a disc.

    Attributes:
        max_norm: The disc's radius in m/s; by default `task.max_action`.
    """

    max_norm: Scalar | None = None

    def select_action(self, belief: Belief, known: Known, key: Key) -> Action:
        """Return a random action."""
        radius = known.task.max_action if self.max_norm is None else self.max_norm
        return sample_disc(create_fast_stream(key), 0, 1, radius)[0]
