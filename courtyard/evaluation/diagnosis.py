"""Was it the state, the model or the search? Remove one source of error at a time, and measure what is regained."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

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

type Diagnosis = Any  # a named tuple, whose fields depend on the problem


def diagnose(settings: Sequence[Setting], experiment: BaseExperiment, search_factor: int = 8) -> Diagnosis:
    """Evaluate each setting as it is and with each remedy, on the same launches.

    A model with its own filter cannot be separated from it. So its true state comes with the simulator, and its true
    world with a particle filter, or with the true state if there is no likelihood. No remedy changes a policy.

    Args:
        settings: The agents and their sensors.
        experiment: The environment and the launches. Only its largest budget is used.
        search_factor: The factor on that budget for `larger_search`, from 2 to 1,000.

    Returns:
        A named tuple of each launch's success, or of its return if there is none, shape (settings, launches):

        - `as_is`: without a remedy.
        - `true_state`: with `true_state` as the estimator.
        - `true_world`: with the real world assumed, and the simulator as the model.
        - `larger_search`: with the budget multiplied.
        - `longer_horizon`: with the horizon doubled, where an episode has no ending.
        - `true_constants`: as `true_world`, and knowing the constants, where some are drawn for each episode.
    """
    runs = plan_diagnosis(settings, experiment, search_factor)
    as_is, with_state, with_world, *others = np.split(_measure_objectives(*runs[0]), len(runs[0][0]) // len(settings))
    names = ["as_is", *_select_remedies(experiment)]
    return _create_diagnosis_type(*names[:3], "larger_search", *names[3:])(
        as_is, with_state, with_world, _measure_objectives(*runs[1]), *others
    )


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
    remedied = [
        Setting(agent if agent.has_policy else remedy(agent, experiment), sigma)
        for remedy in _select_remedies(experiment).values()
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


def _create_diagnosis_type(*names: str) -> Any:
    return namedtuple("Diagnosis", names)


def _select_remedies(experiment: BaseExperiment) -> Mapping[str, Callable[[Agent, BaseExperiment], Agent]]:
    problem, remedies = experiment.create_problem(), {"true_state": _use_true_state, "true_world": _use_true_world}
    if not problem.schedule.has_ending:
        remedies["longer_horizon"] = _double_horizon
    if problem.has_drawn_constants:
        remedies["true_constants"] = _use_true_constants
    return remedies


def _use_true_constants(agent: Agent, experiment: BaseExperiment) -> Agent:
    return replace(_use_true_world(agent, experiment), knows_constants=True)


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

    chunks = map_chunks(measure_chunk, range(0, experiment.launches, chunk_size), evaluator.count_workers(agents))
    objectives = np.hstack(list(chunks))
    return objectives[[list(distinct).index(key) for key in keys]]


def _get_identity(setting: Setting) -> tuple[Any, ...]:
    agent, sigma = setting
    components = agent.estimator, agent.model, agent.planner, agent.score, agent.assumed
    return *map(id, components), agent.mpc, agent.knows_constants, 0.0 if agent.estimator is true_state else sigma
