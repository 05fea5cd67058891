"""Real episodes as training data."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key


class Transitions(NamedTuple):
    """The single steps of some trials, the valid ones first.

    Attributes:
        states: The true state before each step, shape (rows, 4).
        actions: The impulse applied in it, shape (rows, 2).
        next_states: The true state after it, shape (rows, 4).
        valid_count: The number of leading rows that are valid. The rest are padding.
    """

    states: Array
    actions: Array
    next_states: Array
    valid_count: Array

    def sample(self, key: Key, size: int) -> tuple[Array, Array, Array]:
        """Return the states, actions and next states of valid rows, drawn with replacement.

        Args:
            key: A random key.
            size: The number of rows.
        """
        indices = jax.random.randint(key, (size,), 0, self.valid_count)
        return self.states[indices], self.actions[indices], self.next_states[indices]


class Trials(NamedTuple):
    """Real episodes, along the first axis. Index 0 of the second axis is the launch.

    Attributes:
        nudges: In the nudge task, the nudge that follows index `task.nudge_step`, shape (n, 2). Else None.
        states: The true states, shape (n, steps, 4), where steps is `task.max_steps + 1`.
        readings: The sensor's readings, shape (n, steps, 2), NaN where hidden.
        sigma: The standard deviation in metres of each trial's readings, shape (n,).
        actions: The impulse between each index and the next, shape (n, steps − 1, 2). `fit` sees it in every task.
        valid: Whether each of those steps took place, shape (n, steps − 1). It is false after an episode's end, and in
            the rows reserved for later rounds. `fit` sees it in every task.
    """

    nudges: Any = None
    states: Any = None
    readings: Any = None
    sigma: Any = None
    actions: Any = None
    valid: Any = None

    @property
    def trial_count(self) -> int:
        """The number of trials."""
        return len(self.actions if self.nudges is None else self.nudges)

    def first(self, count: int) -> Trials:
        """Return the leading trials.

        Args:
            count: How many.
        """
        return jax.tree.map(lambda values: values[:count], self)

    def get_transitions(self) -> Transitions:
        """Return all single steps, for a one-step model's `fit`."""
        order = jnp.argsort(~self.valid.ravel(), stable=True)
        columns = self.states[:, :-1], self.actions, self.states[:, 1:]
        states, actions, next_states = (values.reshape(len(order), -1)[order] for values in columns)
        return Transitions(states, actions, next_states, self.valid.sum())
