"""Real trials, on launches that no evaluation uses."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.backend import jit
from courtyard._internal.distributions import sample_disc, sample_normals
from courtyard._internal.rng import Draws, Purpose, create_draws
from courtyard._internal.validation import MAX_SEED, validate_integer, validate_number
from courtyard.agent import Agent
from courtyard.decision.episode import run_episode
from courtyard.ball.environment import Environment
from courtyard.experiment import Experiment
from courtyard.ball.launch import compute_real_path, draw_launch
from courtyard.ball.sensor import mask_hidden, read_sensor
from courtyard.ball.speed_limit import validate_reachable_speed
from courtyard.ball.task import Task
from courtyard.ball.estimators.privileged import true_state
from courtyard.evaluation.chunking import get_chunk_indices, get_chunk_size, get_lane_count
from courtyard.ball.nudge.evaluator import DrawnChunk
from courtyard.policies.baselines import RandomActions
from courtyard.training.trial_checks import validate_trial_count
from courtyard.training.trials import Trials


def collect_trials(
    count: int,
    experiment: Experiment,
    sigma: float = 0.1,
    max_nudge: float | None = None,
    seed: int = 0,
    held_out: bool = False,
    agent: Agent | None = None,
    start: int = 0,
) -> Trials:
    """Run real episodes, and record them. More trials extend fewer.

    Args:
        count: The number of trials.
        experiment: Supplies the real world and the task, and an agent's budget.
        sigma: The sensor's standard deviation in metres.
        max_nudge: The largest norm of a random action in m/s, by default the task's. A control task also applies
            its own limit.
        seed: The training seed.
        held_out: Whether to draw from launches that no learner sees either.
        agent: Who acts. By default, actions are uniform on a disc.
        start: The number of the first trial.

    Returns:
        NumPy arrays.
    """
    task, environment = experiment.task, Environment(experiment.world, experiment.task, sigma)
    count = validate_trial_count(count, task)
    draws = create_draws(
        validate_integer("seed", seed, 0, MAX_SEED), Purpose.HELD_OUT if held_out else Purpose.TRAINING
    )
    max_nudge = float(task.max_action) if max_nudge is None else validate_number("max_nudge", max_nudge, 0, 1000)
    if isinstance(task, Task):
        validate_reachable_speed(experiment.world, task, max_nudge)
    actor = agent or Agent(true_state, None, RandomActions(max_nudge))
    actor.validate_support(experiment.world, task)
    experiment = replace(experiment, launches=count, k=experiment.budgets[-1] if agent else 1, chunk=None)
    chunk_size = get_chunk_size([actor], experiment)

    def collect_chunk(first: int) -> tuple[Trials, Any]:
        indices = get_chunk_indices(first, chunk_size)
        if not isinstance(task, Task):
            return jax.device_get(_record_episodes(actor, environment, draws, indices, experiment.budgets[-1]))
        nudges = DrawnChunk(experiment, indices, draws).select_nudges(agent, environment.sigma) if agent else None
        return jax.device_get(_record_nudges(environment, draws, indices, max_nudge, nudges))

    chunks = map(collect_chunk, range(start, start + count, chunk_size))
    trials, readings = jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *chunks)
    return trials._replace(readings=mask_hidden(readings), sigma=np.full(count, environment.sigma, np.float32))


@jit
def _record_nudges(
    environment: Environment, draws: Draws, indices: Any, max_nudge: Scalar, nudges: Array | None
) -> Any:
    world, task = environment.world, environment.task
    assert isinstance(task, Task)

    def record(index: Array, nudge: Array | None) -> tuple[Trials, Any]:
        launch, _ = draw_launch(draws, index, world, task)
        nudge = sample_disc(draws.get_candidate_stream(index), 0, 1, max_nudge)[0] if nudge is None else nudge
        states = jnp.concatenate([launch.path, compute_real_path(launch, nudge, world, task)])
        noise = sample_normals(draws.get_search_stream(index), 0, 2 * len(states)).reshape(-1, 2)
        if nudges is not None:  # record the readings that the agent acted on
            noise = noise.at[: len(launch.noise)].set(launch.noise)
        return Trials(nudge, states), read_sensor(states, noise, environment.sigma, world, hidden_value=0)

    return jax.vmap(record)(indices, nudges)


@jit
def _record_episodes(agent: Agent, environment: Environment, draws: Draws, indices: Any, k: int) -> Any:
    lane_count = get_lane_count(environment.world) // len(indices)

    def record(index: Array) -> tuple[Trials, Any]:
        episode = run_episode(
            agent, environment, draws, index, k, lane_count, lambda d: (d.state.ball, d.reading, d.plan[0])
        )
        states, readings, actions = episode.records

        def append_last(rows: Array, last: Array) -> Array:
            """Fill the rows after the episode's end, and one more, with its last value."""
            return jnp.concatenate(
                [jax.vmap(lambda valid, row: jnp.where(valid, row, last))(episode.valid, rows), last[None]]
            )

        states, readings = jax.tree.map(
            append_last, (states, readings), (episode.final_state.ball, episode.final_reading)
        )
        return Trials(states=states, actions=actions, valid=episode.valid), readings

    return jax.vmap(record)(indices)
