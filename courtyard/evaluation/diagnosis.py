"""Was it the state, the model or the search? Remove one source of error at a time, and measure the success."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from courtyard._internal.validation import MAX_K, validate_integer
from courtyard.agent import Agent
from courtyard.decision.estimation import is_latent
from courtyard.decision.mpc import MAX_HORIZON
from courtyard.ball.nudge.search import is_policy
from courtyard.experiment import Experiment
from courtyard.ball.task import ControlTask
from courtyard.ball.world import World
from courtyard.estimators.particle_filter import ParticleFilter
from courtyard.ball.estimators.privileged import true_state
from courtyard.evaluation import stages
from courtyard.evaluation.chunking import get_chunk_indices, get_chunk_size
from courtyard.evaluation.evaluate import Setting, evaluate_chunks, validate_settings
from courtyard.ball.nudge.evaluator import DrawnChunk, compile_stage
from courtyard.evaluation.streaming import map_chunks
from courtyard.ball.models.closed_form import ClosedForm, has_closed_form
from courtyard.ball.models.simulator import simulator


class Diagnosis(NamedTuple):
    """Whether each setting wins each launch at the largest budget. Each array has the shape (settings, launches).

    Attributes:
        as_is: Without a remedy.
        true_state: With `true_state` as the estimator.
        true_world: With the real world assumed, and the simulator in place of a learned model.
        larger_search: With the budget multiplied.
    """

    as_is: np.ndarray
    true_state: np.ndarray
    true_world: np.ndarray
    larger_search: np.ndarray


class ControlDiagnosis(NamedTuple):
    """A `Diagnosis` in a control task, which has one more remedy.

    Attributes:
        as_is: Without a remedy.
        true_state: With `true_state` as the estimator.
        true_world: With the real world assumed, and the simulator in place of a learned model.
        larger_search: With the budget multiplied.
        longer_horizon: With the horizon doubled.
    """

    as_is: np.ndarray
    true_state: np.ndarray
    true_world: np.ndarray
    larger_search: np.ndarray
    longer_horizon: np.ndarray


def diagnose(
    settings: Sequence[Setting], experiment: Experiment, search_factor: int = 8
) -> Diagnosis | ControlDiagnosis:
    """Evaluate each setting as it is and with each remedy, on the same launches.

    A latent model's estimator and model cannot be separated. So its true state comes with the simulator, and its true
    world with a particle filter. No remedy changes an agent with a policy.

    Args:
        settings: The agents and their sensors.
        experiment: The world, task and launches. Only its largest budget is used.
        search_factor: The factor on that budget for `larger_search`, from 2 to 1,000.
    """
    settings = validate_settings(settings, experiment)
    larger_budget = get_larger_budget(experiment, search_factor)
    experiment = replace(experiment, k=experiment.budgets[-1:])
    is_control = isinstance(experiment.task, ControlTask)
    remedies = [_use_true_state, _use_true_world, *[_double_horizon] * is_control]
    remedied = [
        Setting(agent if is_policy(agent.planner) else remedy(agent, experiment.world), sigma)
        for remedy in remedies
        for agent, sigma in settings
    ]
    as_is, with_state, with_world, *others = np.split(
        _measure_wins([*settings, *remedied], experiment), 1 + len(remedies)
    )
    # The same chunk size lets the larger search reuse the other compiled stages, while its memory allows.
    chunk = None if is_control else get_chunk_size((agent for agent, _ in settings), experiment)
    with_search = _measure_wins(settings, replace(experiment, k=[larger_budget], chunk=chunk))
    return (ControlDiagnosis if is_control else Diagnosis)(as_is, with_state, with_world, with_search, *others)


def get_larger_budget(experiment: Experiment, search_factor: int) -> int:
    """Return the budget of the remedy `larger_search`."""
    return min(MAX_K, validate_integer("search_factor", search_factor, 2, 1000) * experiment.budgets[-1])


def _use_true_state(agent: Agent, world: World) -> Agent:
    return replace(agent, estimator=true_state, model=simulator if is_latent(agent.model) else agent.model)


def _use_true_world(agent: Agent, world: World) -> Agent:
    model = agent.model if isinstance(agent.model, ClosedForm) and has_closed_form(world) else simulator
    estimator = ParticleFilter() if is_latent(agent.model) else agent.get_estimator()
    return replace(agent, estimator=estimator, model=model, assumed=agent.assumed if agent.assumed == world else None)


def _double_horizon(agent: Agent, world: World) -> Agent:
    return replace(agent, mpc=replace(agent.mpc, horizon=min(2 * agent.mpc.horizon, MAX_HORIZON)))


def _measure_wins(settings: Sequence[Setting], experiment: Experiment) -> np.ndarray:
    """Many remedies lead to the same setting, which is evaluated once."""
    keys = [_get_identity(setting) for setting in settings]
    distinct = dict(zip(keys, settings, strict=True))
    if isinstance(experiment.task, ControlTask):
        chunks = (chunk.outcomes["success"] for chunk in evaluate_chunks(list(distinct.values()), experiment))
        wins = np.hstack(list(chunks))
    else:
        wins = _execute_best_nudges(list(distinct.values()), experiment)
    return wins[[list(distinct).index(key) for key in keys]]


def _get_identity(setting: Setting) -> tuple[Any, ...]:
    agent, sigma = setting
    components = agent.estimator, agent.model, agent.planner, agent.score
    return *map(id, components), agent.assumed, agent.mpc, 0.0 if agent.estimator is true_state else sigma


def _execute_best_nudges(settings: Sequence[Setting], experiment: Experiment) -> np.ndarray:
    """Return the wins alone, without the predictions and totals that `evaluate` would also compile."""
    chunk_size = get_chunk_size((agent for agent, _ in settings), experiment)
    execute = compile_stage(stages.execute_nudges)

    def measure_chunk(first: int) -> np.ndarray:
        chunk = DrawnChunk(experiment, get_chunk_indices(first, chunk_size))
        nudges = (chunk.select_nudges(*setting) for setting in settings)
        misses = jax.device_get([execute(chunk.batch.launches, best, experiment.world, chunk.task) for best in nudges])
        return np.asarray(chunk.task.is_inside_goal(np.array(misses)))

    chunks = map_chunks(measure_chunk, range(0, experiment.launches, chunk_size))
    return np.hstack(list(chunks))[:, : experiment.launches]
