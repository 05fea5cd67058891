"""Baselines without a model. Trial and error is a planner whose cost is the real miss."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action
from courtyard._internal.backend import jit
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import Draws
from courtyard.agent import Agent
from courtyard.ball.nudge.search import create_nudge_search
from courtyard.experiment import Experiment
from courtyard.ball.launch import sample_coasting_noise
from courtyard.ball.physics import apply_impulse
from courtyard.ball.rollout import simulate_ending
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.errors import ArgumentError
from courtyard.ball.estimators.privileged import true_state
from courtyard.evaluation import stages
from courtyard.evaluation.chunking import get_chunk_indices, get_chunk_size, get_lane_count
from courtyard.evaluation.evaluate import Result, evaluate
from courtyard.ball.nudge.evaluator import compile_stage
from courtyard.evaluation.streaming import map_chunks
from courtyard.planners.evolution import evolution
from courtyard.policies.baselines import NoActions, RandomActions

MAX_BASELINE_TRIALS = 2000
COUNTED_CANDIDATES = 512


class Baselines(NamedTuple):
    """Trial and error in the nudge task, with one entry per launch.

    Attributes:
        blind: The real trials of random nudges up to the first success; infinite if 2,000 bring none.
        evolution: The same for the evolution strategy.
        winning_candidates: How many of the first 512 random nudges win.
        idle_wins: Whether doing nothing wins.
    """

    blind: np.ndarray
    evolution: np.ndarray
    winning_candidates: np.ndarray
    idle_wins: np.ndarray

    @property
    def p(self) -> float:
        """The chance that a random nudge wins."""
        return float(self.winning_candidates.mean()) / COUNTED_CANDIDATES


def trial_and_error(experiment: Experiment) -> Baselines:
    """Count the real trials that each launch needs without a model.

    Args:
        experiment: A nudge task, with its world and launches. Its budgets are not used.
    """
    world, task = experiment.world, experiment.task
    if not isinstance(task, Task):
        raise ArgumentError("experiment.task", task, "the nudge task; control tasks have evaluate_control_baselines")
    chunk_size = get_chunk_size([Agent()], replace(experiment, k=1, chunk=None))

    def measure_chunk(first: int) -> tuple[Array, ...]:
        indices = get_chunk_indices(first, chunk_size)
        batch = compile_stage(stages.draw_batch)(experiment.draws, indices, world, task)
        return jax.device_get(_try_nudges(batch, experiment.draws, indices, world, task))

    chunks = map_chunks(measure_chunk, range(0, experiment.launches, chunk_size))
    return Baselines(*(np.concatenate(columns)[: experiment.launches] for columns in zip(*chunks, strict=True)))


def evaluate_control_baselines(experiment: Experiment) -> dict[str, Result]:
    """Evaluate doing nothing and acting at random.

    Args:
        experiment: A task, with its world and launches. Its budgets are not used.

    Returns:
        The results named "nothing" and "random".
    """
    policies = {"nothing": NoActions(), "random": RandomActions()}
    return {
        name: evaluate(Agent(true_state, None, policy), replace(experiment, k=[1])) for name, policy in policies.items()
    }


@jit
def _try_nudges(batch: stages.Batch, draws: Draws, indices: Any, world: World, task: Task) -> tuple[Array, ...]:
    batch_size = get_lane_count(world) // len(indices)

    def try_launch(row: stages.Batch, index: Array) -> tuple[Array, ...]:
        noise = sample_coasting_noise(row.launches, world, task)

        def compute_real_miss(nudge: Action) -> Array:
            return task.miss(simulate_ending(apply_impulse(row.launches.state, nudge), world, noise, task.horizon))

        def count_trials(wins: Array) -> Array:
            return jnp.where(wins, jnp.arange(1.0, MAX_BASELINE_TRIALS + 1), jnp.inf).min()

        candidates = sample_disc(draws.get_candidate_stream(index), 0, MAX_BASELINE_TRIALS, task.max_nudge)
        search = create_nudge_search(
            compute_real_miss, candidates, task.max_nudge, row.streams, row.keys.planner, batch_size
        )
        idle, blind = jnp.split(task.is_inside_goal(search.costs(jnp.pad(candidates, ((1, 0), (0, 0))))), [1])
        evolved = task.is_inside_goal(evolution(search).costs)
        return count_trials(blind), count_trials(evolved), blind[:COUNTED_CANDIDATES].sum(), idle[0]

    return jax.vmap(try_launch)(batch, indices)
