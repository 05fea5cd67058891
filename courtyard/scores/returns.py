"""The model's own rewards, as a cost."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option, create_number_option
from courtyard.errors import InputError
from courtyard.protocols import Trajectories


class Return(eqx.Module):
    """Minus the sum of the predicted rewards up to termination, and minus the model's value if it has one.

    Attributes:
        discount: The factor on each later step.
        samples: The number of the belief's samples to average over. With 0, its mean is rolled out.
    """

    discount: Scalar = create_number_option(1.0, 0, 1, above=True)
    samples: int = create_integer_option(0, 0, 4096)

    def compute_cost(self, trajectories: Trajectories, task: object) -> Array:
        """Return the cost of one plan."""
        if trajectories.rewards is None:
            raise InputError("score=return needs rewards: the model must define predict_reward or sample_transition.")
        weights = self.discount ** jnp.arange(len(trajectories.actions) + 1)
        return -jnp.mean((weights[:-1] * trajectories.rewards).sum(axis=1) + weights[-1] * trajectories.values)
