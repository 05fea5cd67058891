"""How many launches go into one compiled call, from everything that multiplies its memory."""

from collections.abc import Iterable

import numpy as np

from courtyard._internal.backend import get_tuning
from courtyard.agent import Agent
from courtyard.ball.nudge.search import CLAIM_SAMPLE_COUNT
from courtyard.decision.prediction import count_process_noise_samples, get_model_width
from courtyard.experiment import Experiment
from courtyard.ball.task import ControlTask
from courtyard.ball.world import World
from courtyard.errors import InputError
from courtyard.ball.nudge.fixed_point import MAX_TERM_COUNT

MIN_CHUNK_SIZE = 24  # a sequential planner has only the launches to vectorise over
MAX_LANES_PER_LAUNCH = 16_000_000


def get_lane_count(world: World) -> int:
    """Return how many simulator rollouts should be in flight at once."""
    return get_tuning().lanes_among_posts if world.posts else get_tuning().lanes


def get_chunk_size(agents: Iterable[Agent], experiment: Experiment) -> int:
    """Return `experiment.chunk`, or by default a size that suits the device, within the limit on memory."""
    tuning, k, agents = get_tuning(), experiment.budgets[-1], list(agents)
    lanes = max(_count_lanes_per_launch(agent, experiment) for agent in agents)
    if lanes > MAX_LANES_PER_LAUNCH:
        raise InputError(
            f"One launch needs the memory of {lanes:,} rollouts, above the limit of {MAX_LANES_PER_LAUNCH:,}. "
            "Lower k, the horizon, the number of steps, the score's samples or the model's size."
        )
    if isinstance(experiment.task, ControlTask):  # a chunk runs until its longest episode ends
        preferred = get_lane_count(experiment.world) // (2 * k)
    else:  # many planning states fill the device with fewer launches, and `play` computes a whole chunk
        preferred = get_lane_count(experiment.world) // max(k, 32 * max(map(_count_planning_states, agents)))
    size = experiment.chunk or min(tuning.launches, max(MIN_CHUNK_SIZE, preferred))
    return max(1, min(size, experiment.launches, tuning.memory_lanes // lanes, MAX_TERM_COUNT))


def get_chunk_indices(first: int, chunk_size: int) -> np.ndarray:
    """Return a full chunk's launch numbers. The last chunk runs past the end, so that it needs no new shapes."""
    return np.arange(first, first + chunk_size, dtype=np.int32)


def _count_planning_states(agent: Agent) -> int:
    return max(1, min(getattr(agent.score, "samples", 0), 4096))


def _count_lanes_per_launch(agent: Agent, experiment: Experiment) -> int:
    """Return the memory of one launch, with one candidate's rollouts in flight."""
    task, k, known = experiment.task, experiment.budgets[-1], agent.get_known(experiment.world, experiment.task, 0.0)
    state_count = _count_planning_states(agent)
    estimator_lanes = getattr(agent.estimator, "width", 0) * (8 if known.world.posts else 1)
    if isinstance(task, ControlTask):
        horizon = agent.mpc.horizon
        rollout_lanes = (state_count + task.max_steps // 8) * get_model_width(agent.model)
        return max(estimator_lanes, horizon * (k + rollout_lanes + task.max_steps) // 4)
    rollout_lanes = count_process_noise_samples(state_count, known) * get_model_width(agent.model)
    jolt_lanes = 0 if known.world.jolt is None else max(rollout_lanes, CLAIM_SAMPLE_COUNT) * task.horizon // 4
    return max(k, 32 * task.nudge_step, 256, estimator_lanes, rollout_lanes, jolt_lanes)
