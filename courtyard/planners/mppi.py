"""Model-predictive path integral control."""

import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_number_option
from courtyard.planners.population import PopulationPlanner


class MPPI(PopulationPlanner):
    """Weighs candidates exponentially by cost, and shrinks the noise on a schedule.

    Attributes:
        population: The number of candidates per generation.
        generations: The number of generations per restart.
        temperature: As a share of the gap from the cheapest cost to the mean.
        shrinkage: The factor on the noise after each generation.
    """

    temperature: Scalar = create_number_option(0.05, 0, 100, above=True)
    shrinkage: Scalar = create_number_option(0.35, 0, 1, above=True)

    def compute_weights(self, costs: Array) -> Array:
        """Return the Boltzmann weights."""
        excess = costs - costs.min()
        return jnp.exp(-excess / (self.temperature * jnp.mean(excess, where=excess < 1e29) + 1e-30))

    def update_spread(self, variance: Array, spread: Array) -> Array:
        """Shrink the spread."""
        return self.shrinkage * spread
