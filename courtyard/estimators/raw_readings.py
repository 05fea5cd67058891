"""The recent readings as a feature vector, for a policy that learns without a model."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Position
from courtyard._internal.validation import validate_integer
from courtyard.ball.sensor import Readings
from courtyard.ball.task import ControlTask
from courtyard.estimators.base import CallableFilter
from courtyard.protocols import Known


class RawReadings(CallableFilter):
    """Passes on the last readings, newest first, and estimates nothing.

    Each contributes x and y in metres, and 1 if the ball was visible. A hidden reading repeats the position before it.
    In a control task, each also contributes the action that preceded it.

    Attributes:
        history: The number of readings. The first reading also fills the steps before the launch.
    """

    history: int = eqx.field(default=13, static=True)

    def __post_init__(self) -> None:
        self.history = validate_integer("history", self.history, 1, 100)

    def init(self, reading: Readings, known: Known, key: Key) -> Array:
        """Return one row per reading."""
        return jnp.tile(_create_row(reading, jnp.zeros(2), jnp.zeros(2)), (self.history, 1))

    def update(self, carry: Array, previous_action: Action, reading: Readings, known: Known, key: Key) -> Array:
        """Add a row, and drop the oldest."""
        return jnp.concatenate([_create_row(reading, carry[0, :2], previous_action)[None], carry[:-1]])

    def get_belief(self, carry: Array, known: Known, key: Key) -> Array:
        """Return the rows as one vector."""
        return (carry if isinstance(known.task, ControlTask) else carry[:, :3]).ravel()

    def decode_position(self, state: Array) -> Position:
        """Return the last visible reading."""
        return state[:2]


def _create_row(reading: Readings, previous_position: Position, previous_action: Action) -> Array:
    position = jnp.where(reading.visible, reading.positions, previous_position)
    return jnp.hstack([position, reading.visible, previous_action])


raw_readings = RawReadings()
"""The last 13 readings as a feature vector: all of them, in the default nudge task."""
