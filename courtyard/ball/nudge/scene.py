"""Everything about one decision of the nudge task, for drawing it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.arrays import Tree
from courtyard._internal.backend import jit
from courtyard._internal.trees import decode_nan, encode_nan, get_rows
from courtyard._internal.validation import validate_integer
from courtyard.agent import Agent
from courtyard.ball.launch import compute_real_path
from courtyard.ball.nudge import stages
from courtyard.ball.nudge.evaluator import get_position_model, require_nudge_task
from courtyard.ball.nudge.prediction import bind_model
from courtyard.ball.physics import apply_impulse
from courtyard.ball.rollout import simulate_path
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.decision.episode import NONFINITE_ACTION
from courtyard.decision.observer import Observer
from courtyard.decision.world_model import WorldModel
from courtyard.errors import InputError
from courtyard.evaluation.episode_scene import convert_to_states
from courtyard.evaluation.evaluate import Setting, bind_settings
from courtyard.evaluation.evaluator import get_chunk_indices
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.protocols import Belief

MAX_FAN_SIZE = 512


class Scene(NamedTuple):
    """One decision in full, as NumPy arrays in metres and m/s. What the agent does not predict is NaN.

    Attributes:
        world: The real world.
        task: The task.
        path: The true states up to the nudge, shape (steps, 4).
        readings: The readings at those steps, NaN where missing. The position sensor's have the shape (steps, 2).
        belief: The belief. A latent one is decoded to positions, with NaN velocities.
        fan: The imagined endings of the first nudges tried, shape (n, 2).
        nudge: The pick, shape (2,).
        imagined_ending: Its mean imagined ending, shape (2,).
        imagined_path: Its states under the assumed physics, which a network need not follow, shape (steps, 4).
        real_path: The states that followed, shape (steps, 4).
        reads_positions: Whether the readings are positions.
    """

    world: World
    task: Task
    path: np.ndarray
    readings: Any
    belief: Belief
    fan: np.ndarray
    nudge: np.ndarray
    imagined_ending: np.ndarray
    imagined_path: np.ndarray
    real_path: np.ndarray
    reads_positions: bool = True

    @property
    def imagined_miss(self) -> float:
        """The distance from the imagined ending to the goal."""
        return float(np.hypot(*(self.imagined_ending - self.task.goal)))

    @property
    def real_miss(self) -> float:
        """The distance from the real ending to the goal."""
        return float(np.hypot(*(self.real_path[-1, :2] - self.task.goal)))

    @property
    def position_error(self) -> float:
        """The error of the believed position."""
        return float(np.hypot(*(self.belief.mean - self.path[-1])[:2]))

    @property
    def velocity_error(self) -> float:
        """The error of the believed velocity."""
        return float(np.hypot(*(self.belief.mean - self.path[-1])[2:]))


def play(agent: Agent, experiment: BaseExperiment, sigma: float, launch: int, k: int | None = None) -> Scene:
    """Return the decision that `evaluate` makes in one launch. Changing a number compiles nothing.

    Args:
        agent: The agent.
        experiment: A nudge task, with its world and launches.
        sigma: The sensor's standard deviation in metres.
        launch: The launch's number, from 0.
        k: The budget, by default the experiment's largest.
    """
    evaluator = require_nudge_task(experiment, "play_episode")
    [bound] = bind_settings([Setting(agent, sigma)], experiment)
    k = evaluator.k if k is None else validate_integer("k", k, 1, evaluator.k)
    chunk_size, problem = evaluator.get_chunk_size([bound]), bound.problem
    row = validate_integer("launch", launch, 0, experiment.launches - 1) % chunk_size
    chunk = evaluator.draw_chunk(get_chunk_indices(launch - row, chunk_size))  # reuses `evaluate`'s compiled stages
    beliefs, searches = evaluator.decide(chunk, bound)
    belief, (tried, costs) = get_rows(jax.device_get((beliefs, searches.traces)), row)
    if not np.isfinite(nudge := tried[np.where(np.isnan(costs), np.inf, costs)[:k].argmin()]).all():
        raise InputError(NONFINITE_ACTION)
    nudges, model = np.concatenate([nudge[None], tried[:MAX_FAN_SIZE]]), get_position_model(bound, beliefs)
    inputs = model, chunk.batch, np.int32(row), belief.mean, nudges, problem, bound.known
    path, readings, endings, imagined_path, real_path = decode_nan(jax.device_get(_simulate_scene(*inputs)))
    if bound.observer.is_latent or not problem.state_layout.matches(belief.mean):
        belief = decode_nan(jax.device_get(_decode_belief(bound.observer, belief, problem)))
    fan = endings[1 : k + 1]
    return Scene(
        problem.world,
        problem.task,
        path,
        readings,
        belief,
        fan,
        nudge,
        endings[0],
        imagined_path,
        real_path,
        problem.reads_positions,
    )


@jit
def _decode_belief(observer: Observer, belief: Belief, problem: Any) -> Belief:
    return convert_to_states(observer.decode(belief, problem), problem)


@jit
def _simulate_scene(
    model: WorldModel | None, batch: stages.Batch, row: Any, mean: Tree, nudges: Any, problem: Any, known: Any
) -> tuple[Any, ...]:
    """Return the arrays of a `Scene`, with infinity in place of NaN."""
    (launch, draws), task = get_rows(batch, row), known.task
    real_path = jnp.concatenate([launch.state[None], compute_real_path(launch, nudges[0], problem.world, task)])
    endings, imagined_path = jnp.full_like(nudges, jnp.inf), jnp.full_like(real_path, jnp.inf)
    if model:
        endings = jax.vmap(bind_model(model, get_rows(mean, None), known, draws.keys.claim))(nudges).mean(axis=1)
    if model.is_physical(mean, known) if model else known.is_state(mean):
        ball, world = known.split_state(mean)
        imagined_path = simulate_path(apply_impulse(ball, nudges[0]), world, None, task.horizon)
    readings = problem.encode_readings(jax.vmap(problem.observe)(launch.path, launch.noise))
    return launch.path, encode_nan(readings), endings, imagined_path, real_path
