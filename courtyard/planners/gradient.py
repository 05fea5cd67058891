"""Gradient descent through the model."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import replace_nan_with_inf
from courtyard._internal.options import create_integer_option
from courtyard.planners.population import order_by_restart
from courtyard.protocols import Search, Trace

FIRST_STEP_SHARE = 0.3  # of `search.spread`, per action


class _Descent(NamedTuple):
    nudge: Array  # the best so far
    cost: Array
    step: Array  # what to add to it next


class Gradient(eqx.Module):
    """Descends from `search.center`, then from a random candidate every `steps` evaluations.

    If the score has a `lower_bound`, Polyak's rule aims straight at it. Otherwise only the gradient's direction is
    used, so any increasing function of a cost gives the same search. A step that fails is halved.

    Attributes:
        steps: The number of evaluations per start.
    """

    steps: int = create_integer_option(8, 1, 10_000)

    def __call__(self, search: Search) -> Trace:
        """Run all starts side by side."""
        # With two inputs, forward mode is faster, stores no rollout and passes through while loops.
        differentiate = jax.jacfwd if search.center.size == 2 else jax.jacrev
        first_length = FIRST_STEP_SHARE * search.spread * (search.center.size / search.action_space.size) ** 0.5

        def evaluate(nudge: Array) -> tuple[Array, Array]:
            gradient, cost = differentiate(lambda nudge: (search.cost(nudge),) * 2, has_aux=True)(nudge)
            return cost, gradient

        def update(best: _Descent, nudge: Array, cost: Array, gradient: Array) -> _Descent:
            if search.lower_bound is None:
                length = jnp.where(jnp.isinf(best.cost), first_length, jnp.linalg.norm(best.step))
                direction = gradient / jnp.abs(gradient).max()  # a tiny gradient would underflow when squared
                step = -length * direction / jnp.linalg.norm(direction)
            else:
                step = -jnp.minimum((cost - search.lower_bound) / (gradient**2).sum(), 1e12) * gradient
            improved = _Descent(nudge, cost, 2 * search.clip(jnp.where(jnp.isfinite(step), step, 0) / 2))
            failed = best._replace(step=best.step / 2)
            return jax.tree.map(lambda new, old: jnp.where(cost < best.cost, new, old), improved, failed)

        def descend(best: _Descent, _: None) -> tuple[_Descent, Trace]:
            nudges = search.clip(best.nudge + best.step)
            costs, gradients = search.map_batches(evaluate, nudges)
            return jax.vmap(update)(best, nudges, replace_nan_with_inf(costs), gradients), Trace(nudges, costs)

        starts = search.candidates[:: self.steps].at[0].set(search.center)
        first = _Descent(starts, jnp.full(len(starts), jnp.inf), jnp.zeros_like(starts))
        return order_by_restart(jax.lax.scan(descend, first, length=min(self.steps, search.budget))[1], search.budget)
