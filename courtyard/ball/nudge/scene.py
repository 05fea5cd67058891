"""Everything about one decision of the nudge task, for drawing it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.backend import jit
from courtyard._internal.validation import validate_integer
from courtyard.agent import Agent
from courtyard.decision.estimation import decode_belief, is_latent
from courtyard.decision.prediction import bind_model
from courtyard.experiment import Experiment
from courtyard.ball.launch import compute_real_path
from courtyard.ball.physics import apply_impulse
from courtyard.ball.rollout import simulate_path
from courtyard.ball.sensor import mask_hidden, read_sensor
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.errors import ArgumentError
from courtyard.evaluation import stages
from courtyard.evaluation.chunking import get_chunk_indices, get_chunk_size
from courtyard.evaluation.evaluate import Setting, validate_settings
from courtyard.ball.nudge.evaluator import DrawnChunk, compile_stage
from courtyard.protocols import Belief, Known

MAX_FAN_SIZE = 512


class Scene(NamedTuple):
    """One decision in full, as NumPy arrays in metres and m/s. What the agent does not predict is NaN.

    Attributes:
        world: The real world.
        task: The task.
        path: The true states up to the nudge, shape (steps, 4).
        readings: The readings at those steps, shape (steps, 2), NaN where hidden.
        belief: The belief. A latent one is decoded to positions, with NaN velocities.
        fan: The imagined endings of the first nudges tried, shape (n, 2).
        nudge: The pick, shape (2,).
        imagined_ending: Its mean imagined ending, shape (2,).
        imagined_path: Its states under the assumed physics, which a network need not follow, shape (steps, 4).
        real_path: The states that followed, shape (steps, 4).
    """

    world: World
    task: Task
    path: np.ndarray
    readings: np.ndarray
    belief: Belief
    fan: np.ndarray
    nudge: np.ndarray
    imagined_ending: np.ndarray
    imagined_path: np.ndarray
    real_path: np.ndarray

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


def play(agent: Agent, experiment: Experiment, sigma: float, launch: int, k: int | None = None) -> Scene:
    """Return the decision that `evaluate` makes in one launch. Changing a number compiles nothing.

    Args:
        agent: The agent.
        experiment: A nudge task, with its world and launches.
        sigma: The sensor's standard deviation in metres.
        launch: The launch's number, from 0.
        k: The budget, by default the experiment's largest.
    """
    world, task = experiment.world, experiment.task
    if not isinstance(task, Task):
        raise ArgumentError("experiment.task", task, "the nudge task; control tasks have play_episode")
    [(_, sigma)] = validate_settings([Setting(agent, sigma)], experiment)
    k = experiment.budgets[-1] if k is None else validate_integer("k", k, 1, experiment.budgets[-1])
    chunk_size = get_chunk_size([agent], experiment)
    row = validate_integer("launch", launch, 0, experiment.launches - 1) % chunk_size
    chunk = DrawnChunk(experiment, get_chunk_indices(launch - row, chunk_size))  # reuses `evaluate`'s compiled stages
    estimates, searches = chunk.decide(agent, sigma)
    belief, tried, costs = jax.tree.map(lambda values: np.asarray(values)[row], (estimates.beliefs, *searches[:2]))
    nudge = tried[np.where(np.isnan(costs), np.inf, costs)[:k].argmin()]
    nudges, known = np.concatenate([nudge[None], tried[:MAX_FAN_SIZE]]), agent.get_known(world, task, sigma)
    inputs = agent.model, chunk.batch, np.int32(row), belief.mean, nudges, world, known
    path, readings, endings, imagined_path, real_path = jax.device_get(_simulate_scene(*inputs))
    if endings is None:
        endings = np.full_like(nudges, np.nan)
    if is_latent(estimator := agent.get_estimator()):
        belief, imagined_path = (
            pad_velocities(compile_stage(decode_belief)(estimator, belief)),
            np.full_like(real_path, np.nan),
        )
    return Scene(
        world,
        task,
        path,
        mask_hidden(readings),
        belief,
        endings[1 : k + 1],
        nudge,
        endings[0],
        imagined_path,
        real_path,
    )


def pad_velocities(belief: Belief) -> Belief:
    """Return a belief over positions as NumPy states whose velocities are NaN."""
    return jax.tree.map(
        lambda positions: np.concatenate([positions, np.full(positions.shape, np.nan)], axis=-1), belief
    )


@jit
def _simulate_scene(
    model: Any, batch: stages.Batch, row: Any, believed_state: Array, nudges: Any, world: World, known: Known
) -> tuple[Any, ...]:
    launch, keys, _ = jax.tree.map(lambda values: values[row], batch)
    endings = imagined_path = None
    if model is not None:
        endings = jax.vmap(bind_model(model, believed_state[None], known, keys.claim))(nudges).mean(axis=1)
    if believed_state.shape == (4,):
        imagined_path = simulate_path(apply_impulse(believed_state, nudges[0]), known.world, None, known.task.horizon)
    real_path = jnp.concatenate([launch.state[None], compute_real_path(launch, nudges[0], world, known.task)])
    readings = read_sensor(launch.path, launch.noise, known.sigma, world, hidden_value=0)
    return launch.path, readings, endings, imagined_path, real_path
