"""The miss, with a penalty on the model's disagreement."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option, create_number_option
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

    weight: Scalar = create_number_option(2.0, 0, 1000)
    samples: int = create_integer_option(0, 0, 4096)
    lower_bound: ClassVar[float] = 0.0

    def __call__(self, endings: Positions, task: Task) -> Array:
        """Return the cost of `endings`, shape (n, 2)."""
        disagreement = jnp.sqrt((endings - endings[0]).var(axis=0).sum() + 1e-30)
        return miss(endings, task) + self.weight * disagreement
