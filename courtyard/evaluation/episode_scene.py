"""Everything about one episode of a control task, for drawing it."""

from typing import Any, NamedTuple

import jax
import numpy as np

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws
from courtyard._internal.validation import validate_integer
from courtyard.agent import Agent
from courtyard.decision.episode import Decision, run_episode
from courtyard.decision.estimation import decode_belief, is_latent
from courtyard.ball.environment import Environment
from courtyard.experiment import Experiment
from courtyard.ball.sensor import mask_hidden
from courtyard.ball.task import ControlTask
from courtyard.ball.world import World
from courtyard.errors import ArgumentError
from courtyard.evaluation.chunking import get_lane_count
from courtyard.evaluation.closed_loop import PlanRecord, replay_plans
from courtyard.evaluation.evaluate import Setting, validate_settings
from courtyard.ball.nudge.scene import pad_velocities


class EpisodeScene(NamedTuple):
    """One episode of T steps, as NumPy arrays in metres and m/s. What the agent does not predict is NaN.

    Attributes:
        world: The real world.
        task: The task.
        states: The true states, shape (T + 1, 4).
        readings: The reading before each action, shape (T, 2), NaN where hidden.
        actions: The impulses, shape (T, 2).
        belief_means: The believed states, shape (T, 4). Latent ones are decoded to positions, with NaN velocities.
        belief_samples: Samples of each belief, shape (T, n, 4).
        plans: The predicted positions along each chosen plan, shape (T, horizon, 2).
        replays: The positions that the whole plan would really have led to, in the same shape.
        success: Whether the ball docked.
    """

    world: World
    task: ControlTask
    states: np.ndarray
    readings: np.ndarray
    actions: np.ndarray
    belief_means: np.ndarray
    belief_samples: np.ndarray
    plans: np.ndarray
    replays: np.ndarray
    success: bool


def play_episode(agent: Agent, experiment: Experiment, sigma: float, launch: int) -> EpisodeScene:
    """Run one of `evaluate`'s episodes at the largest budget. Bounces can amplify a difference in rounding from it.

    Args:
        agent: The agent.
        experiment: A control task, with its world and launches.
        sigma: The sensor's standard deviation in metres.
        launch: The episode's number, from 0.
    """
    world, task = experiment.world, experiment.task
    if not isinstance(task, ControlTask):
        raise ArgumentError("experiment.task", task, "a control task; the nudge task has play")
    [(_, sigma)] = validate_settings([Setting(agent, sigma)], experiment)
    index = np.int32(validate_integer("launch", launch, 0, experiment.launches - 1))
    result = _record_episode(agent, Environment(world, task, sigma), experiment.draws, index, experiment.budgets[-1])
    by_step, step_count, final_state, success = jax.device_get(result)
    (records, readings, beliefs), (plans, replays) = jax.tree.map(lambda values: values[:step_count], by_step)
    beliefs = pad_velocities(beliefs) if is_latent(agent.get_estimator()) else beliefs
    states, plans = np.concatenate([records.ball, final_state[None]]), np.where(np.isinf(plans), np.nan, plans)
    return EpisodeScene(
        world,
        task,
        states,
        mask_hidden(readings),
        records.plan[:, 0],
        np.asarray(beliefs.mean),
        np.asarray(beliefs.samples),
        plans,
        replays,
        bool(success),
    )


@jit
def _record_episode(agent: Agent, environment: Environment, draws: Draws, index: Any, k: int) -> tuple[Any, ...]:
    def record(decision: Decision) -> tuple[Any, ...]:
        belief = decode_belief(agent.get_estimator(), decision.belief)
        return PlanRecord(decision.state.ball, decision.belief.mean, decision.plan), decision.reading, belief

    episode = run_episode(agent, environment, draws, index, k, get_lane_count(environment.world), record)
    by_step = episode.records, replay_plans(agent, environment, episode, episode.records[0], 1)
    return by_step, episode.valid.sum(), episode.final_state.ball, episode.success
