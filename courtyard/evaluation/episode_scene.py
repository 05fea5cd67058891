"""Everything about one episode, for drawing it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws
from courtyard._internal.trees import concatenate, decode_nan, encode_nan, get_rows
from courtyard._internal.validation import validate_integer
from courtyard.agent import Agent, BoundAgent
from courtyard.decision.controller import Controller
from courtyard.decision.episode import Decision, draw_start, run_episode, validate_faults
from courtyard.errors import InputError
from courtyard.evaluation.evaluate import Setting, bind_settings
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.evaluation.replay import PlanRecord, replay_plans
from courtyard.protocols import Belief, Problem


class EpisodeScene(NamedTuple):
    """One episode of T steps, as NumPy arrays. What the agent does not predict is NaN.

    Between two decisions, the belief and the plan are those of the earlier one.

    Attributes:
        world: The real world, or the environment.
        task: The task, or the environment.
        states: The true states, with a first axis of T + 1.
        readings: The reading before each action, NaN where missing.
        actions: The T actions.
        belief_means: The T believed states. Latent ones are decoded to positions, and their other values are NaN.
        belief_samples: Samples of each belief, with the leading axes (T, n).
        plans: The predicted positions along each chosen plan, shape (T, horizon, 2) in the courtyard. Elsewhere, a
            position is a flattened state. From the step at which the plan terminates, the position is repeated.
        replays: The positions that the whole plan would really have led to, in the same form.
        success: Whether it succeeded; None if the environment defines no success.
        rewards: The T rewards.
        reads_positions: Whether the readings are positions.
    """

    world: Any
    task: Any
    states: Any
    readings: Any
    actions: np.ndarray
    belief_means: Any
    belief_samples: Any
    plans: np.ndarray
    replays: np.ndarray
    success: bool | None
    rewards: np.ndarray
    reads_positions: bool = True


def play_episode(agent: Agent, experiment: BaseExperiment, sigma: float = 0.1, launch: int = 0) -> EpisodeScene:
    """Run one of `evaluate`'s episodes at the largest budget. Collisions can amplify a difference in rounding from it.

    Args:
        agent: The agent.
        experiment: A control task or an environment, with its launches.
        sigma: The sensor's standard deviation in metres.
        launch: The episode's number, from 0.
    """
    if experiment.evaluator.shares_budgets:
        raise InputError("play_episode needs a control task or an environment. The nudge task has play.")
    [bound] = bind_settings([Setting(agent, sigma)], experiment)
    index = np.int32(validate_integer("launch", launch, 0, experiment.launches - 1))
    controller, problem = experiment.evaluator.create_controller(bound, 1), bound.problem
    result = jax.device_get(_record_episode(bound, controller, experiment.draws, index))
    by_step, states, step_count, success, fault = decode_nan(result)
    validate_faults(fault[None], problem)
    readings, actions, (means, samples), plans, replays, rewards = get_rows(by_step, slice(step_count))
    states, success = get_rows(states, slice(step_count + 1)), None if success is None else bool(success)
    return EpisodeScene(
        problem.world,
        problem.task,
        states,
        readings,
        actions,
        means,
        samples,
        plans,
        replays,
        success,
        rewards,
        problem.reads_positions,
    )


def convert_to_states(belief: Belief | None, problem: Problem) -> Belief:
    """Return a decoded belief as one over states, with infinity in place of what it lacks."""
    unknown = jax.tree.map(lambda values: values + jnp.inf, problem.state_layout.create_zeros())
    if belief is None:
        return Belief(unknown, get_rows(unknown, None))
    if problem.state_layout.matches(belief.mean):
        return belief
    return Belief(_fill_position(unknown, belief.mean), jax.vmap(_fill_position, (None, 0))(unknown, belief.samples))


def _fill_position(state: Any, position: Any) -> Any:
    return state.at[: len(position)].set(position)


@jit
def _record_episode(agent: BoundAgent, controller: Controller, draws: Draws, index: Any) -> tuple[Any, ...]:
    problem, start = agent.problem, draw_start(agent.problem, draws, index)

    def record(decision: Decision) -> tuple[Any, ...]:
        belief = convert_to_states(agent.observer.decode(decision.belief, problem), problem)
        return PlanRecord.from_decision(decision), belief, decision.steps

    episode = run_episode(problem, agent.observer, controller, agent.known, start, record)
    (records, beliefs, steps), first, last = episode.records, episode.first, episode.last
    replays, steps = (
        replay_plans(agent, start.source, records, 1),
        jax.tree.map(lambda values: jax.lax.collapse(values, 0, 2), steps),
    )
    states, readings = concatenate(get_rows((first.state, first.reading), None), (steps.states, steps.readings))
    real = replays.real.positions
    predicted = jnp.full_like(real, jnp.inf) if replays.predicted.positions is None else replays.predicted.positions
    shown = jnp.minimum(jnp.arange(real.shape[1]), replays.last_index[:, None])[..., None]
    paths = (jnp.take_along_axis(positions, shown, axis=1) for positions in (predicted, real))
    decided = get_rows((beliefs, *paths), np.arange(problem.max_steps) // problem.schedule.interval)
    by_step = encode_nan(problem.encode_readings(readings)), steps.actions, *decided, steps.rewards
    success = problem.is_success(last.state) if problem.has_success else None
    return by_step, states, last.step_count, success, last.fault
