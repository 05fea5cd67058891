"""The cross-entropy method."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option, create_number_option
from courtyard._internal.validation import validate_integer
from courtyard.planners.population import PopulationPlanner


class CEM(PopulationPlanner):
    """Fits the next isotropic Gaussian to the cheapest candidates.

    Attributes:
        population: The number of candidates per generation.
        generations: The number of generations per restart.
        elites: The number of cheapest candidates that are fitted.
    """

    elites: int = create_integer_option(2, 1, 1024)

    def __check_init__(self) -> None:
        validate_integer("elites", self.elites, 1, self.population)

    def compute_weights(self, costs: Array) -> Array:
        """Return 1 for the elites and 0 for the rest."""
        return ((costs[None, :] < costs[:, None]).sum(axis=1) < self.elites).astype(float)

    def update_spread(self, variance: Array, spread: Array) -> Array:
        """Keep a share of the previous spread, since that of a few elites would collapse."""
        return jnp.sqrt(variance.mean() + (0.2 * spread) ** 2)


class DiagonalCEM(CEM):
    """The lesson's CEM: one standard deviation per coordinate, fitted to the elites before they are clipped.

    Attributes:
        population: The number of candidates per generation.
        generations: The number of generations per restart.
        elites: The number of cheapest candidates that are fitted.
        min_spread: The floor of each standard deviation, in the candidates' units.
    """

    population: int = create_integer_option(60, 2, 1024)
    generations: int = create_integer_option(5, 1, 1024)
    elites: int = create_integer_option(10, 1, 1024)
    min_spread: Scalar = create_number_option(0.02, 0, 1000)
    refits_clipped: ClassVar[bool] = False

    def update_spread(self, variance: Array, spread: Array) -> Array:
        """Return the elites' standard deviations, with a floor."""
        return jnp.maximum(jnp.sqrt(variance), self.min_spread)
