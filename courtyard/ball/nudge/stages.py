"""The stages of a single decision, each a pure function of a chunk of launches. `execution.py` holds the last two.

`evaluate` compiles them apart, so that settings share them: all estimators reuse one search, and all σ reuse
everything. `evaluate_batch` leaves them to the caller's `jit`.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import Scalar, replace_nan_with_inf
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import Draws, Stream
from courtyard.decision.estimation import BeliefError, estimate_belief, measure_belief, select_planning_states
from courtyard.ball.nudge.search import apply_policy, count_model_steps, search_nudge
from courtyard.ball.launch import AgentKeys, Launch, compute_real_ending, draw_launch
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.evaluation.chunking import get_lane_count
from courtyard.protocols import Belief, Known, Trace


class Batch(NamedTuple):
    """A chunk's launches, with the agent's randomness for each."""

    launches: Launch
    keys: AgentKeys
    streams: Stream


class Estimates(NamedTuple):
    """The result of `estimate_beliefs`, by launch."""

    beliefs: Belief
    planning_states: Array


class Searches(NamedTuple):
    """The result of `search_nudges`, by launch."""

    nudges: Array  # in the order tried
    costs: Array
    model_steps: Array  # per evaluation of the cost, the same for all launches


def draw_batch(draws: Draws, indices: ArrayLike, world: World, task: Task) -> Batch:
    """Draw the launches numbered `indices`."""
    return jax.vmap(lambda index: Batch(*draw_launch(draws, index, world, task), draws.get_search_stream(index)))(
        indices
    )


def draw_candidates(draws: Draws, indices: ArrayLike, max_nudge: Scalar, k: int) -> Array:
    """Draw `k` random nudges for each of the launches numbered `indices`."""
    return jax.vmap(lambda index: sample_disc(draws.get_candidate_stream(index), 0, k, max_nudge))(indices)


def estimate_beliefs(estimator: Any, score: Any, reviser: Any, batch: Batch, world: World, known: Known) -> Estimates:
    """Estimate each state. `reviser` is a model that adds the uncertainty of its fit to the belief, or None."""

    def estimate(launch: Launch, keys: AgentKeys) -> Estimates:
        belief = estimate_belief(estimator, launch, world, known, keys.estimator)
        if reviser is not None and len(belief.samples) > 1:
            belief = reviser.revise_belief(belief, known, jax.random.fold_in(keys.estimator, 1))
        return Estimates(belief, select_planning_states(score, belief))

    return jax.vmap(estimate)(batch.launches, batch.keys)


def measure_beliefs(decoder: Any, beliefs: Belief, batch: Batch) -> BeliefError:
    """Compare each belief with the truth. `decoder` is the estimator if its states are latent, else None."""
    return jax.vmap(lambda belief, state: measure_belief(decoder, belief, state))(beliefs, batch.launches.state)


def search_nudges(
    model: Any, planner: Any, score: Any, states: Array, known: Known, candidates: Array, batch: Batch
) -> Searches:
    """Run the planner from each launch's planning states."""
    lane_count = get_lane_count(known.world) // len(states)

    def search(states: Array, candidates: Array, stream: Stream, keys: AgentKeys) -> Trace:
        return search_nudge(model, planner, score, states, known, candidates, stream, keys, lane_count)

    model_steps = count_model_steps(model, states[0], known, batch.keys.model[0])
    return Searches(*jax.vmap(search)(states, candidates, batch.streams, batch.keys), jnp.array(model_steps, float))


def apply_policies(policy: Any, beliefs: Belief, known: Known, batch: Batch, k: int) -> Searches:
    """Take the place of `search_nudges` for a policy, whose action stands at every budget."""
    nudges = jax.vmap(lambda belief, key: apply_policy(policy, belief, known, key))(beliefs, batch.keys.planner)
    return Searches(nudges[:, None], jnp.zeros((len(nudges), k)), jnp.zeros(()))


def select_best_nudges(searches: Searches) -> Array:
    """Return each launch's pick at the largest budget."""
    return jax.vmap(lambda nudges, costs: nudges[replace_nan_with_inf(costs).argmin()])(searches.nudges, searches.costs)


def execute_nudges(launches: Launch, nudges: Array, world: World, task: Task) -> Array:
    """Return the real miss of each launch's nudge."""
    return task.miss(jax.vmap(lambda launch, nudge: compute_real_ending(launch, nudge, world, task))(launches, nudges))
