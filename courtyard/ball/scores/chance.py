"""The chance of success, as a cost."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option, create_number_option
from courtyard.ball.problem import BallMethod
from courtyard.ball.shapes import Positions
from courtyard.ball.task import Task


class Chance(BallMethod, eqx.Module):
    """Minus the log of the share of endings that win.

    Attributes:
        samples: The number of the belief's samples to predict from. A belief with fewer, but more than one, is refused.
        softness: The blur of the goal's edge, as a share of its radius. It breaks ties and gives planners a gradient.
    """

    samples: int = create_integer_option(64, 1, 4096)
    softness: Scalar = create_number_option(0.1, 0.001, 1)
    lower_bound: ClassVar[float] = 0.0

    def __call__(self, endings: Positions, task: Task) -> Array:
        """Return the cost of `endings`, shape (n, 2)."""
        outside = (task.miss(endings) / task.goal_radius - 1) / self.softness
        # Factoring out the nearest ending keeps the sum from underflowing when all are far away.
        nearest = jax.lax.stop_gradient(jnp.maximum(outside.min(), 0))
        return nearest - jnp.log(jnp.mean(1 / (jnp.exp(-nearest) + jnp.exp(jnp.minimum(outside - nearest, 40)))))
