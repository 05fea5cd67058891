"""The miss, with a penalty on the model's disagreement."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.ball.problem import BallMethod
from courtyard.ball.scores.miss import miss
from courtyard.ball.shapes import Positions
from courtyard.ball.task import Task


class Cautious(BallMethod, eqx.Module):
    """`miss`, plus a multiple of the endings' root-mean-square distance from their mean.

    Attributes:
        weight: That multiple.
        samples: The number of the belief's samples to predict from. With 0, its mean is used.
    """

    weight: Scalar = 2.0
    samples: int = eqx.field(default=0, static=True)
    lower_bound: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        self.weight = validate_number("weight", self.weight, 0, 1000)
        self.samples = validate_integer("samples", self.samples, 0, 4096)

    def __call__(self, endings: Positions, task: Task) -> Array:
        """Return the cost of `endings`, shape (n, 2)."""
        disagreement = jnp.sqrt((endings - endings[0]).var(axis=0).sum() + 1e-30)
        return miss(endings, task) + self.weight * disagreement
