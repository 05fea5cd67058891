"""The lesson's score."""

from typing import ClassVar

import equinox as eqx
from jaxtyping import Array

from courtyard.ball.problem import BallMethod
from courtyard.ball.shapes import Positions
from courtyard.ball.task import Task


class Miss(BallMethod, eqx.Module):
    """The distance in metres from the mean ending to the goal."""

    lower_bound: ClassVar[float] = 0.0

    def __call__(self, endings: Positions, task: Task) -> Array:
        """Return the cost of `endings`, shape (n, 2)."""
        return task.miss(endings.mean(axis=0))


miss = Miss()
"""The distance in metres from the mean ending to the goal."""
