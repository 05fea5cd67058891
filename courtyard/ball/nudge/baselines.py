"""Baselines without a model. Trial and error is a planner whose cost is the real miss."""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action
from courtyard._internal.backend import get_tuning, jit
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import AgentDraws
from courtyard.agent import Agent
from courtyard.ball.launch import Launch, sample_coasting_noise
from courtyard.ball.nudge import stages
from courtyard.ball.nudge.evaluator import require_nudge_task
from courtyard.ball.nudge.search import create_nudge_search
from courtyard.ball.physics import apply_impulse
from courtyard.ball.problem import Courtyard
from courtyard.ball.randomize import apply_constants
from courtyard.ball.rollout import simulate_ending
from courtyard.estimators.true_state import true_state
from courtyard.evaluation.evaluate import Setting, bind_settings
from courtyard.evaluation.evaluator import get_chunk_indices
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.evaluation.streaming import map_chunks
from courtyard.planners.evolution import evolution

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


def trial_and_error(experiment: BaseExperiment) -> Baselines:
    """Count the real trials that each launch needs without a model.

    Args:
        experiment: A nudge task, with its world and launches. Its budgets are not used.
    """
    evaluator = require_nudge_task(experiment.resize(k=1, chunk=None), "evaluate_control_baselines")
    [agent] = bind_settings([Setting(Agent(true_state), 0.0)], experiment)
    problem = cast(Courtyard, agent.problem)
    chunk_size = evaluator.get_chunk_size([agent])

    def measure_chunk(first: int) -> tuple[Array, ...]:
        batch = jit(stages.draw_batch)(experiment.draws, get_chunk_indices(first, chunk_size), problem)
        return jax.device_get(_try_nudges(batch, problem))

    chunks = map_chunks(measure_chunk, range(0, experiment.launches, chunk_size), get_tuning().workers)
    return Baselines(*(np.concatenate(columns)[: experiment.launches] for columns in zip(*chunks, strict=True)))


@jit
def _try_nudges(batch: stages.Batch, problem: Courtyard) -> tuple[Array, ...]:
    task, batch_size = problem.task, problem.rollout_batch_size // len(batch.launches.path)

    def try_launch(launch: Launch, draws: AgentDraws) -> tuple[Array, ...]:
        world = apply_constants(problem.world, launch.constants)
        noise = sample_coasting_noise(launch, world, task)

        def compute_real_miss(nudge: Action) -> Array:
            return task.miss(simulate_ending(apply_impulse(launch.state, nudge), world, noise, task.horizon))

        def count_trials(wins: Array) -> Array:
            return jnp.where(wins, jnp.arange(1.0, MAX_BASELINE_TRIALS + 1), jnp.inf).min()

        candidates = sample_disc(draws.candidate_stream, 0, MAX_BASELINE_TRIALS, task.max_nudge)
        search = create_nudge_search(compute_real_miss, candidates, problem.action_space, draws, batch_size)
        idle, blind = jnp.split(task.is_inside_goal(search.costs(jnp.pad(candidates, ((1, 0), (0, 0))))), [1])
        evolved = task.is_inside_goal(evolution(search).costs)
        return count_trials(blind), count_trials(evolved), blind[:COUNTED_CANDIDATES].sum(), idle[0]

    return jax.vmap(try_launch)(*batch)
