"""Real trials, on launches that no evaluation uses."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws, Purpose, create_draws
from courtyard._internal.trees import concatenate, decode_nan, encode_nan, get_rows, select
from courtyard._internal.validation import MAX_SEED, validate_integer, validate_number
from courtyard.agent import Agent, BoundAgent
from courtyard.decision.controller import Controller
from courtyard.decision.episode import draw_start, run_episode, validate_faults
from courtyard.estimators.true_state import true_state
from courtyard.evaluation.evaluate import Setting, bind_settings
from courtyard.evaluation.evaluator import get_chunk_indices
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.policies.baselines import NoActions
from courtyard.training.trial_checks import validate_trial_count
from courtyard.training.trials import Trials


def collect_trials(
    count: int,
    experiment: BaseExperiment,
    sigma: float = 0.1,
    max_nudge: float | None = None,
    seed: int = 0,
    held_out: bool = False,
    agent: Agent | None = None,
    start: int = 0,
    persistent: bool = False,
) -> Trials:
    """Run real episodes, and record them. More trials extend fewer.

    Args:
        count: The number of trials.
        experiment: Supplies the real environment, and an agent's budget.
        sigma: The sensor's standard deviation in metres.
        max_nudge: The largest norm of a random action in m/s, by default the task's. A control task also applies
            its own limit.
        seed: The training seed.
        held_out: Whether to draw from launches that no learner sees either.
        agent: Who acts. By default, actions are uniformly random.
        start: The number of the first trial.
        persistent: Whether each random action is repeated for four steps on average.

    Returns:
        NumPy arrays.
    """
    [actor] = bind_settings([Setting(agent or Agent(true_state, None, NoActions()), sigma)], experiment)
    count, purpose = validate_trial_count(count, actor.problem), Purpose.HELD_OUT if held_out else Purpose.TRAINING
    draws = create_draws(validate_integer("seed", seed, 0, MAX_SEED), purpose)
    evaluator = experiment.resize(launches=count, k=experiment.budgets[-1] if agent else 1, chunk=None).evaluator
    chunk_size = evaluator.get_chunk_size([actor])
    controller = evaluator.create_controller(actor, chunk_size)
    if agent is None:
        max_nudge = None if max_nudge is None else validate_number("max_nudge", max_nudge, 0, 1000)
        problem, controller = evaluator.create_explorer(actor.problem, max_nudge, persistent)
        actor = actor._replace(problem=problem)

    def collect_chunk(first: int) -> tuple[Trials, Any]:
        return jax.device_get(_record_trials(actor, controller, draws, get_chunk_indices(first, chunk_size)))

    chunks = map(collect_chunk, range(start, start + count, chunk_size))
    trials, faults = jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *chunks)
    validate_faults(faults, actor.problem)
    return trials._replace(readings=decode_nan(trials.readings), sigma=np.full(count, actor.problem.sigma, np.float32))


@jit
def _record_trials(agent: BoundAgent, controller: Controller, draws: Draws, indices: Any) -> tuple[Trials, Array]:
    problem, schedule = agent.problem, agent.problem.schedule

    def record_trial(index: Array) -> tuple[Trials, Array]:
        start = draw_start(problem, draws, index)
        episode = run_episode(problem, agent.observer, controller, agent.known, start, lambda decision: decision.steps)
        first, last = episode.first, episode.last
        steps = concatenate(
            episode.lead_in, jax.tree.map(lambda values: jax.lax.collapse(values, 0, 2), episode.records)
        )
        # The rows after the episode's end repeat its last state and reading.
        later = jax.vmap(select, (0, 0, None))(steps.valid, (steps.states, steps.readings), (last.state, last.reading))
        states, readings = concatenate(get_rows((first.state, first.reading), None), later)
        truncated = (np.arange(schedule.step_count) == schedule.step_count - 1) & ~last.terminated
        nudges, actions = steps.actions[schedule.first_step], steps.actions
        nudges, actions = (nudges, None) if schedule.is_one_shot else (None, actions)
        readings = encode_nan(problem.encode_readings(readings))
        return Trials(
            nudges, states, readings, None, actions, steps.valid, steps.rewards, steps.terminated, truncated
        ), last.fault

    return jax.vmap(record_trial)(indices)
