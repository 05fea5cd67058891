"""The stages of a single decision, each a pure function of a chunk of launches. `execution.py` holds the last two.

`evaluate` compiles them apart, so that settings share them: all estimators reuse one search, and all σ reuse
everything. `evaluate_batch` leaves them to the caller's `jit`.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import Scalar, Tree
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import AgentDraws, Draws, Stream
from courtyard._internal.trees import get_rows
from courtyard.ball.launch import Launch, compute_real_ending, roll_to_nudge
from courtyard.ball.nudge.search import NudgeController, select_best
from courtyard.ball.problem import Courtyard
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.decision.controller import Controller, Scorer
from courtyard.decision.episode import draw_start
from courtyard.decision.observer import Observer
from courtyard.evaluation.belief_metrics import measure_belief
from courtyard.protocols import Belief, Trace, Truth


class Batch(NamedTuple):
    """A chunk's launches, with the agent's randomness for each."""

    launches: Launch
    draws: AgentDraws


class Estimates(NamedTuple):
    """The result of `estimate_beliefs`, by launch."""

    beliefs: Belief
    planning_states: Tree


class Searches(NamedTuple):
    """The result of `search_nudges`."""

    traces: Trace  # by launch
    model_steps: Array  # per evaluation of the cost, the same for all launches


def draw_batch(draws: Draws, indices: ArrayLike, problem: Courtyard) -> Batch:
    """Draw the launches numbered `indices`."""

    def draw_launch(index: Array) -> Batch:
        start = draw_start(problem, draws, index)
        return Batch(roll_to_nudge(start.source, problem), start.draws)

    return jax.vmap(draw_launch)(jnp.asarray(indices))


def draw_candidates(streams: Stream, max_nudge: Scalar, k: int) -> Array:
    """Draw `k` random nudges from each launch's stream."""
    return jax.vmap(lambda stream: sample_disc(stream, 0, k, max_nudge))(streams)


def estimate_beliefs(observer: Observer, scorer: Scorer, batch: Batch, problem: Courtyard, known: Courtyard) -> Any:
    """Return the `Estimates` at the nudge."""

    def estimate(launch: Launch, draws: AgentDraws) -> Estimates:
        informed = observer.reveal(launch.constants)
        carry = informed.start(jax.vmap(problem.observe)(launch.path, launch.noise), known, draws.keys.estimator)
        belief = informed.get_belief(carry, Truth(launch.state, launch.noise), known, draws.keys.estimator)
        return Estimates(belief, scorer.select_states(belief))

    return jax.vmap(estimate)(*batch)


def measure_beliefs(observer: Observer, beliefs: Belief, batch: Batch, problem: Courtyard) -> dict[str, Any]:
    """Compare each belief with the truth."""

    def measure(belief: Belief, launch: Launch) -> dict[str, Any]:
        is_covered = observer.covers_constants(belief, launch.constants, problem)
        return measure_belief(observer, belief, launch.state, problem) | {"constants_coverage": is_covered}

    return jax.vmap(measure)(beliefs, batch.launches)


def search_nudges(
    controller: NudgeController, states: Tree, known: Courtyard, candidates: Array, batch: Batch
) -> Searches:
    """Run the planner from each launch's planning states."""
    model_steps = controller.count_model_steps(get_rows(states, 0), known, batch.draws.keys.model[0])
    traces = jax.vmap(controller.search, (0, 0, None, 0))(states, candidates, known, batch.draws)
    return Searches(traces, jnp.array(model_steps, float))


def apply_policies(controller: Controller, beliefs: Belief, known: Courtyard, batch: Batch, k: int) -> Searches:
    """Take the place of `search_nudges` for a policy, whose action stands at every budget."""

    def decide(belief: Belief, draws: AgentDraws) -> Trace:
        return Trace(
            controller.decide(controller.start(known, draws), belief, known, draws.keys.planner)[1].plan, costs
        )

    costs = jnp.zeros(k)
    return Searches(jax.vmap(decide)(beliefs, batch.draws), jnp.zeros(()))


def select_best_nudges(searches: Searches) -> Array:
    """Return each launch's pick at the largest budget."""
    return jax.vmap(select_best)(searches.traces)


def execute_nudges(launches: Launch, nudges: Array, world: World, task: Task) -> Array:
    """Return the real miss of each launch's nudge."""
    return task.miss(jax.vmap(lambda launch, nudge: compute_real_ending(launch, nudge, world, task))(launches, nudges))
