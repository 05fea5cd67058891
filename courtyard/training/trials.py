"""Real episodes as training data."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key, Tree
from courtyard._internal.trees import get_rows, is_finite


class Transitions(NamedTuple):
    """The single steps of some trials along the first axis, the valid ones first.

    Attributes:
        states: The true state, or else the reading, before each step.
        actions: The action applied in it.
        next_states: The true state or the reading after it.
        valid_count: The number of leading rows that are valid. The rest are padding.
        rewards: The step's reward, if the trials have rewards.
        terminated: Whether the step terminated its episode, if the trials say so.
    """

    states: Tree
    actions: Array
    next_states: Tree
    valid_count: Any
    rewards: Any = None
    terminated: Any = None

    def sample(self, key: Key, size: int) -> tuple[Tree, Array, Tree]:
        """Return the states, actions and next states of `sample_rows`.

        Args:
            key: A random key.
            size: The number of rows.
        """
        return self.sample_rows(key, size)[:3]

    def sample_rows(self, key: Key, size: int) -> Transitions:
        """Return valid rows, drawn with replacement.

        Args:
            key: A random key.
            size: The number of rows.
        """
        rows = get_rows(self._replace(valid_count=None), jax.random.randint(key, (size,), 0, self.valid_count))
        return rows._replace(valid_count=jnp.array(size))


class Trials(NamedTuple):
    """Real episodes, along the first axis. Index 0 of the second axis is the start, and steps is `max_steps + 1`.

    Attributes:
        nudges: In the nudge task, the nudge that follows index `task.nudge_step`, shape (n, 2). Else None.
        states: The true states: a pytree with the leading axes (n, steps). The ball's have the shape (n, steps, 4).
        readings: The observations, likewise. The position sensor's have the shape (n, steps, 2), NaN where hidden.
        sigma: The standard deviation in metres of each trial's readings, shape (n,).
        actions: The action between each index and the next, with the leading axes (n, steps − 1). `fit` always sees it.
        valid: Whether each of those steps took place, shape (n, steps − 1). It is false after an episode's end, and in
            the rows reserved for later rounds. `fit` always sees it.
        rewards: The reward of each of those steps.
        terminated: Whether the step ended its episode by the environment's rules.
        truncated: Whether the step ended its episode only because the time ran out.
    """

    nudges: Any = None
    states: Any = None
    readings: Any = None
    sigma: Any = None
    actions: Any = None
    valid: Any = None
    rewards: Any = None
    terminated: Any = None
    truncated: Any = None

    @property
    def trial_count(self) -> int:
        """The number of trials."""
        return len(self.actions if self.nudges is None else self.nudges)

    def first(self, count: int) -> Trials:
        """Return the leading trials.

        Args:
            count: How many.
        """
        return get_rows(self, slice(count))

    def get_transitions(self) -> Transitions:
        """Return all single steps, for a one-step model's `fit`. One with a missing reading is not valid."""
        source = self.readings if self.states is None else self.states
        is_complete = jax.vmap(jax.vmap(is_finite))(source)
        valid = self.valid & is_complete[:, :-1] & is_complete[:, 1:]
        order = jnp.argsort(~valid.ravel(), stable=True)
        columns = get_rows(source, np.s_[:, :-1]), self.actions, get_rows(source, np.s_[:, 1:])
        states, actions, next_states, rewards, terminated = jax.tree.map(
            lambda values: jax.lax.collapse(values, 0, 2)[order], (*columns, self.rewards, self.terminated)
        )
        return Transitions(states, actions, next_states, valid.sum(), rewards, terminated)
