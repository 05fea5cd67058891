"""Was it the state, the model or the search? Remove one source of error at a time, and measure what is regained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from courtyard._internal.validation import MAX_K, validate_integer
from courtyard.agent import Agent
from courtyard.decision.mpc import MAX_HORIZON
from courtyard.errors import InputError
from courtyard.estimators.particle_filter import ParticleFilter
from courtyard.estimators.true_state import true_state
from courtyard.evaluation.evaluate import Setting, bind_settings, validate_agent
from courtyard.evaluation.evaluator import get_chunk_indices
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.evaluation.streaming import map_chunks
from courtyard.models.simulator import simulator


class Diagnosis(NamedTuple):
    """Each launch's success at the largest budget, or its return if there is none, shape (settings, launches).

    Attributes:
        as_is: Without a remedy.
        true_state: With `true_state` as the estimator.
        true_world: With the real world assumed, and the simulator as the model.
        larger_search: With the budget multiplied.
    """

    as_is: np.ndarray
    true_state: np.ndarray
    true_world: np.ndarray
    larger_search: np.ndarray


class ControlDiagnosis(NamedTuple):
    """A `Diagnosis` of episodes with several decisions, which has one more remedy.

    Attributes:
        as_is: Without a remedy.
        true_state: With `true_state` as the estimator.
        true_world: With the real world assumed, and the simulator as the model.
        larger_search: With the budget multiplied.
        longer_horizon: With the horizon doubled.
    """

    as_is: np.ndarray
    true_state: np.ndarray
    true_world: np.ndarray
    larger_search: np.ndarray
    longer_horizon: np.ndarray


def diagnose(settings: Sequence[Setting], experiment: BaseExperiment, search_factor: int = 8) -> Any:
    """Evaluate each setting as it is and with each remedy, on the same launches.

    A model with its own filter cannot be separated from it. So its true state comes with the simulator, and its true
    world with a particle filter, or with the true state if there is no likelihood. No remedy changes a policy.

    Args:
        settings: The agents and their sensors.
        experiment: The environment and the launches. Only its largest budget is used.
        search_factor: The factor on that budget for `larger_search`, from 2 to 1,000.

    Returns:
        A `Diagnosis` in the nudge task, and else a `ControlDiagnosis`.
    """
    runs = plan_diagnosis(settings, experiment, search_factor)
    as_is, with_state, with_world, *others = np.split(_measure_objectives(*runs[0]), len(runs[0][0]) // len(settings))
    record: Any = ControlDiagnosis if others else Diagnosis
    return record(as_is, with_state, with_world, _measure_objectives(*runs[1]), *others)


def plan_diagnosis(
    settings: Sequence[Setting], experiment: BaseExperiment, search_factor: int
) -> list[tuple[Sequence[Setting], BaseExperiment]]:
    """Return the settings with and without each remedy, and then the larger search, each with its experiment.

    Raises:
        InputError: If a remedy needs too much memory.
    """
    larger_budget = get_larger_budget(experiment, search_factor)
    experiment = experiment.resize(k=experiment.budgets[-1:])
    evaluator, bound = experiment.evaluator, bind_settings(settings, experiment)
    remedies = [_use_true_state, _use_true_world, *([] if evaluator.shares_budgets else [_double_horizon])]
    remedied = [
        Setting(agent if agent.has_policy else remedy(agent, experiment), sigma)
        for remedy in remedies
        for agent, sigma in settings
    ]
    # The same chunk size lets the larger search reuse the other compiled stages, while its memory allows.
    chunk = evaluator.get_chunk_size(bound) if evaluator.shares_budgets else None
    runs: list[tuple[Sequence[Setting], BaseExperiment]] = [
        ([*settings, *remedied], experiment),
        (settings, experiment.resize(k=[larger_budget], chunk=chunk)),
    ]
    for run_settings, run_experiment in runs:
        try:
            run_experiment.evaluator.get_chunk_size(bind_settings(run_settings, run_experiment))
        except InputError as error:
            raise InputError(
                f"The diagnosis, with k={larger_budget:,} and a doubled horizon, cannot run: {error}"
            ) from None
    return runs


def get_larger_budget(experiment: BaseExperiment, search_factor: int) -> int:
    """Return the budget of the remedy `larger_search`."""
    return min(MAX_K, validate_integer("search_factor", search_factor, 2, 1000) * experiment.budgets[-1])


def _use_true_state(agent: Agent, experiment: BaseExperiment) -> Agent:
    if _has_own_states(agent, experiment):
        return _replace_latent_model(agent, true_state, experiment)
    return replace(agent, estimator=true_state)


def _use_true_world(agent: Agent, experiment: BaseExperiment) -> Agent:
    agent = replace(agent, assumed=None)
    if _has_own_states(agent, experiment):
        estimator = ParticleFilter() if experiment.create_problem().has_likelihood else true_state
        return _replace_latent_model(agent, estimator, experiment)
    return replace(agent, model=simulator)


def _double_horizon(agent: Agent, experiment: BaseExperiment) -> Agent:
    return replace(agent, mpc=replace(agent.mpc, horizon=min(2 * agent.mpc.horizon, MAX_HORIZON)))


def _has_own_states(agent: Agent, experiment: BaseExperiment) -> bool:
    return agent.uses_model_filter or agent.bind(experiment.create_problem()).observer.is_latent


def _replace_latent_model(agent: Agent, estimator: Any, experiment: BaseExperiment) -> Agent:
    """Use the simulator. A user's score that reads the latent states gives way to the default one."""
    agent = replace(agent, estimator=estimator, model=simulator)
    try:
        validate_agent(agent, experiment, trace=not type(agent.score).__module__.startswith("courtyard."))
    except TypeError, LookupError, AttributeError, ValueError:
        return replace(agent, score=None)
    return agent


def _measure_objectives(settings: Sequence[Setting], experiment: BaseExperiment) -> np.ndarray:
    """Many remedies lead to the same setting, which is evaluated once."""
    keys = [_get_identity(setting) for setting in settings]
    distinct = dict(zip(keys, settings, strict=True))
    evaluator, agents = experiment.evaluator, bind_settings(list(distinct.values()), experiment)
    chunk_size = evaluator.get_chunk_size(agents)

    def measure_chunk(first: int) -> np.ndarray:
        chunk = evaluator.draw_chunk(get_chunk_indices(first, chunk_size))
        fetchers = [evaluator.measure_objective(chunk, agent) for agent in agents]
        return np.array([fetch(min(chunk_size, experiment.launches - first)) for fetch in fetchers])

    objectives = np.hstack(list(map_chunks(measure_chunk, range(0, experiment.launches, chunk_size))))
    return objectives[[list(distinct).index(key) for key in keys]]


def _get_identity(setting: Setting) -> tuple[Any, ...]:
    agent, sigma = setting
    components = agent.estimator, agent.model, agent.planner, agent.score, agent.assumed
    return *map(id, components), agent.mpc, 0.0 if agent.estimator is true_state else sigma
