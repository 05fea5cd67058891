"""The assumed environment's own `step`, as a model."""

import equinox as eqx
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard.protocols import Problem
from courtyard.protocols.problem import Transition


class Simulator(eqx.Module):
    """Steps the assumed environment, with the agent's own keys."""

    def sample_transition(self, state: Tree, action: Action, known: Problem, key: Key) -> Transition:
        """Return the next state, the reward, and whether the episode has terminated."""
        return known.step(state, action, key)

    def sample_next(self, state: Tree, action: Action, known: Problem, key: Key) -> Tree:
        """Return the next state."""
        return self.sample_transition(state, action, known, key)[0]

    def __call__(self, state: Tree, nudge: Action, known: Problem, key: Key) -> Array:
        """Return the ending, as a `Model` of the nudge task."""
        return known.specialize(self)(state, nudge, known, key)


simulator = Simulator()
"""The assumed environment, step by step."""
