"""The lesson's (1+1) evolution strategy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import replace_nan_with_inf
from courtyard.protocols import Search, Trace

STEP_GROWTH, STEP_SHRINKAGE, MIN_STEP_SIZE, MAX_CONSECUTIVE_FAILURES = 1.5, 0.85, 0.02, 25


class _Parent(NamedTuple):
    nudge: Array
    cost: Array
    step_size: Array
    failure_count: Array
    draw_count: Array


def evolution(search: Search) -> Trace:
    """Mutate the best candidate with an adaptive step size, and restart after 25 failures in a row.

    Args:
        search: The problem.
    """

    def run_trial(parent: _Parent, trial_index: Array) -> tuple[_Parent, Trace]:
        restart = parent.failure_count >= MAX_CONSECUTIVE_FAILURES
        fresh, perturbation = search.draw_trial(trial_index, parent.draw_count)
        nudge = jnp.where(restart, fresh, search.clip(parent.nudge + parent.step_size * perturbation))
        cost = replace_nan_with_inf(raw_cost := search.cost(nudge))
        keep = restart | (cost < parent.cost)
        shrunk = jnp.maximum(parent.step_size * STEP_SHRINKAGE, MIN_STEP_SIZE)
        child = _Parent(
            nudge=jnp.where(keep, nudge, parent.nudge),
            cost=jnp.where(keep, cost, parent.cost),
            step_size=jnp.where(restart, 1.0, jnp.where(keep, parent.step_size * STEP_GROWTH, shrunk)),
            failure_count=jnp.where(keep, 0, parent.failure_count + 1),
            draw_count=parent.draw_count + jnp.where(restart, 2, 4),
        )
        return child, Trace(nudge, raw_cost)

    first = _Parent(
        search.center, jnp.array(jnp.inf), jnp.array(1.0), jnp.array(MAX_CONSECUTIVE_FAILURES), jnp.array(0)
    )
    return jax.lax.scan(run_trial, first, jnp.arange(search.budget))[1]
