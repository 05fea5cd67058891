"""What CEM and MPPI share: sample a population, weigh it by cost, and sample again around the weighted mean."""

from abc import abstractmethod
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import replace_nan_with_inf
from courtyard._internal.options import create_integer_option
from courtyard.protocols import Search, Trace


class PopulationPlanner(eqx.Module):
    """Bank shots give the cost several basins, so the search restarts every `generations` generations.

    Attributes:
        population: The number of candidates per generation.
        generations: The number of generations per restart.
    """

    population: int = create_integer_option(16, 2, 1024)
    generations: int = create_integer_option(4, 1, 1024)
    refits_clipped: ClassVar[bool] = True

    @abstractmethod
    def compute_weights(self, costs: Array) -> Array:
        """Return one population's weights, in any scale."""

    @abstractmethod
    def update_spread(self, variance: Array, spread: Array) -> Array:
        """Return the next standard deviation, from this population's weighted variance in each coordinate."""

    def __call__(self, search: Search) -> Trace:
        """Run the restarts side by side, since they are independent."""
        generations, shape = min(self.generations, -(-search.budget // self.population)), search.center.shape

        def group_by_generation(values: Array) -> Array:
            padding = [(0, -search.budget % (generations * self.population))] + [(0, 0)] * len(shape)
            return (
                jnp.pad(values, padding, mode="edge").reshape(-1, generations, self.population, *shape).swapaxes(0, 1)
            )

        def refit(samples: Array, costs: Array, spread: Array) -> tuple[Array, Array]:
            weights = self.compute_weights(jnp.minimum(replace_nan_with_inf(costs), 1e30))
            weights = (weights / weights.sum()).reshape(-1, *[1] * len(shape))
            mean = (weights * samples).sum(axis=0)
            variance = (weights * (samples - mean) ** 2).sum(axis=0)
            return mean, jnp.broadcast_to(self.update_spread(variance, spread), shape)

        def run_generation(proposals: tuple[Array, Array], inputs: tuple[Array, ...]) -> tuple[tuple, Trace]:
            (means, spreads), (index, fresh, noise) = proposals, inputs
            samples = jnp.where(index == 0, fresh, means[:, None] + spreads[:, None] * noise)
            nudges = search.clip(samples)
            costs = search.costs(nudges.reshape(-1, *shape)).reshape(nudges.shape[:2])
            return jax.vmap(refit)(nudges if self.refits_clipped else samples, costs, spreads), Trace(nudges, costs)

        inputs = jnp.arange(generations), group_by_generation(search.candidates), group_by_generation(search.noise)
        zeros = jnp.zeros((inputs[1].shape[1], *shape))
        return order_by_restart(jax.lax.scan(run_generation, (zeros, zeros + search.spread), inputs)[1], search.budget)


def order_by_restart(trace: Trace, budget: int) -> Trace:
    """Flatten the axes (iteration, restart, ...) into one sequence that finishes each restart before the next."""
    return Trace(*(jax.lax.collapse(values.swapaxes(0, 1), 0, trace.costs.ndim)[:budget] for values in trace))
