"""Every task as a pure `reset` and `step`, for use under `jit`, `vmap` and `scan`."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, clip_norm
from courtyard.ball.shapes import State
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import Draws, Purpose, SeededDraws, create_fast_stream
from courtyard._internal.validation import validate_sigma
from courtyard.ball.launch import Launch, Start, compute_real_path, draw_launch, draw_start
from courtyard.ball.physics import step
from courtyard.ball.sensor import Readings, read_sensor
from courtyard.ball.speed_limit import validate_reachable_speed
from courtyard.ball.task import AnyTask, Task
from courtyard.ball.world import World, validate_world


class EnvironmentState(NamedTuple):
    """The truth of one episode, which an agent must not read.

    Attributes:
        ball: The true (x, y, vx, vy), shape (4,).
        step_index: The number of actions taken.
        origin: The episode's random draws.
    """

    ball: State
    step_index: Array
    origin: Launch | Start


class TimeStep(NamedTuple):
    """What an action led to.

    Attributes:
        observation: As from `Environment.reset`.
        reward: 1 for a success, else 0.
        terminated: Whether the ball docked, or the nudge task's one action was taken.
        truncated: Whether a control task ran out of steps without docking.
        miss: The true distance in metres to the goal's centre.
    """

    observation: Readings
    reward: Array
    terminated: Array
    truncated: Array
    miss: Array


class Environment(eqx.Module):
    """One episode of a task. In the nudge task an episode has a single action.

    Attributes:
        world: The real world.
        task: A `Task` or a `ControlTask`.
        sigma: The sensor's standard deviation in metres.
    """

    world: World = World()
    task: AnyTask = Task()
    sigma: Scalar = 0.1

    def __post_init__(self) -> None:
        self.world, self.sigma = validate_world(self.world), validate_sigma(self.sigma)
        validate_reachable_speed(self.world, self.task)

    def reset(self, key: Key) -> tuple[EnvironmentState, Readings]:
        """Start an episode on a training launch, which no evaluation uses.

        Args:
            key: A random key. It decides the start, the sensor noise and the jolts.

        Returns:
            The state, and the observation: all readings up to the nudge, or one reading in a control task. The
            position of a hidden ball is zero.
        """
        return self.start_launch(SeededDraws(jax.random.key_data(key)[-2:], np.uint32(Purpose.TRAINING)), jnp.array(0))

    def start_launch(self, draws: Draws, index: Array) -> tuple[EnvironmentState, Readings]:
        """Start an episode on a given launch, and return what `reset` does.

        Args:
            draws: The random streams, such as `Experiment.draws`.
            index: The launch's number, as an integer array.
        """
        origin: Launch | Start
        if isinstance(self.task, Task):
            origin, _ = draw_launch(draws, index, self.world, self.task)
        else:
            origin, _ = draw_start(draws, index, self.task)
        state = EnvironmentState(origin.state, jnp.zeros((), jnp.int32), origin)
        return state, self._observe(state)

    def step(self, state: EnvironmentState, action: Action) -> tuple[EnvironmentState, TimeStep]:
        """Apply one action. Nothing resets by itself, so mask or reset the episodes that have ended.

        Args:
            state: From `reset` or the previous `step`.
            action: An impulse in m/s, shape (2,). A norm above `task.max_action` is scaled down to it.
        """
        task, origin = self.task, state.origin
        action = clip_norm(jnp.asarray(action, float), task.max_action)
        if isinstance(task, Task):
            assert isinstance(origin, Launch)
            ball = compute_real_path(origin, action, self.world, task)[-1]
            success, terminated = task.wins(ball), jnp.array(True)
        else:
            noise = sample_normals(create_fast_stream(origin.jolt_key), 4 * state.step_index, 2)
            ball = step(state.ball, self.world, action, noise)
            success = terminated = task.is_docked(ball)
        state = EnvironmentState(ball, state.step_index + 1, origin)
        truncated = ~terminated & (state.step_index >= task.max_steps)
        return state, TimeStep(self._observe(state), success.astype(float), terminated, truncated, task.miss(ball))

    def _observe(self, state: EnvironmentState) -> Readings:
        if isinstance(state.origin, Launch):
            return read_sensor(state.origin.path, state.origin.noise, self.sigma, self.world, hidden_value=0)
        noise = state.origin.sample_sensor_noise(state.step_index, 1)[0]
        return read_sensor(state.ball, noise, self.sigma, self.world, hidden_value=0)
