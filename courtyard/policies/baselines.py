"""Policies that ignore their belief."""

import equinox as eqx
import jax.numpy as jnp

from courtyard._internal.arrays import Action, Key
from courtyard._internal.rng import create_fast_stream
from courtyard.protocols import ActionSpace, Belief, Problem

REPEAT_PROBABILITY = 0.75


class NoActions(eqx.Module):
    """Applies the zero action."""

    def select_action(self, belief: Belief, known: Problem, key: Key) -> Action:
        """Return zero."""
        return jnp.zeros(known.action_space.shape)


class RandomActions(eqx.Module):
    """Draws each action uniformly from `space`."""

    space: ActionSpace

    def select_action(self, belief: Belief, known: Problem, key: Key) -> Action:
        """Return a random action."""
        return self.space.sample(key)


class PersistentRandomActions(eqx.Module):
    """Repeats its last action or draws a new one from `space`. That travels far, where independent actions cancel."""

    space: ActionSpace

    def init_carry(self, known: Problem, key: Key) -> Action:
        """Start with the zero action."""
        return jnp.zeros(self.space.shape)

    def act(self, carry: Action, belief: Belief, known: Problem, key: Key) -> tuple[Action, Action]:
        """Return the last action with `REPEAT_PROBABILITY`, and otherwise a random one."""
        action = jnp.where(create_fast_stream(key).uniform(2) < REPEAT_PROBABILITY, carry, self.space.sample(key))
        return action, action
