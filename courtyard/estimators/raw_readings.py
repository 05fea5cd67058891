"""The recent readings as a feature vector, for a policy that learns without a model."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.options import create_integer_option
from courtyard._internal.trees import flatten
from courtyard.estimators.base import CallableFilter
from courtyard.protocols import Problem


class RawReadings(CallableFilter):
    """Passes on the last readings, flattened and newest first, and estimates nothing.

    A missing value repeats the one before it. Where an episode has several decisions, each reading is followed by the
    action that preceded it.

    Attributes:
        history: The number of readings. The first reading also fills the steps before the start.
    """

    history: int = create_integer_option(13, 1, 100)
    is_latent: ClassVar[bool] = True

    def init(self, reading: Tree, known: Problem, key: Key) -> Array:
        """Return one row per reading."""
        size = known.reading_layout.size
        return jnp.tile(_create_row(reading, jnp.zeros(size), jnp.zeros(known.action_space.size)), (self.history, 1))

    def update(self, carry: Array, previous_action: Action, reading: Tree, known: Problem, key: Key) -> Array:
        """Add a row, and drop the oldest."""
        row = _create_row(reading, carry[0, : known.reading_layout.size], previous_action)
        return jnp.concatenate([row[None], carry[:-1]])

    def get_belief(self, carry: Array, known: Problem, key: Key) -> Array:
        """Return the rows as one vector."""
        return (carry[:, : known.reading_layout.size] if known.schedule.is_one_shot else carry).ravel()


def _create_row(reading: Tree, previous_values: Array, previous_action: Action) -> Array:
    values = flatten(reading)
    return jnp.append(jnp.where(jnp.isnan(values), previous_values, values), previous_action)


raw_readings = RawReadings()
"""The last 13 readings as a feature vector: all of them, in the default nudge task."""
