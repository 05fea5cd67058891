"""The courtyard for an outside agent: a pure `reset` and `step` with a sparse reward, for `jit`, `vmap` and `scan`."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.rng import Draws, Purpose, SeededDraws
from courtyard._internal.validation import validate_sigma
from courtyard.ball.launch import Launch, Origin, compute_real_path, roll_to_nudge
from courtyard.ball.problem import Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import State
from courtyard.ball.task import AnyTask, ControlTask, Task
from courtyard.ball.task_checks import validate_task
from courtyard.ball.task_problems import create_courtyard
from courtyard.ball.world import World, validate_world
from courtyard.decision.episode import draw_start
from courtyard.errors import ArgumentError


class EnvironmentState(NamedTuple):
    """The truth of one episode, which an agent must not read.

    Attributes:
        ball: The true (x, y, vx, vy), shape (4,).
        step_index: The number of actions taken.
        origin: The episode's random draws.
    """

    ball: State
    step_index: Array
    origin: Launch | Origin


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
        if not isinstance(self.task, Task | ControlTask):
            raise ArgumentError("task", self.task, "a Task or a ControlTask")
        validate_task(self.world, self.task)

    def reset(self, key: Key) -> tuple[EnvironmentState, Readings]:
        """Start an episode on a training launch, which no evaluation uses.

        Args:
            key: A random key. It decides the start, the sensor noise and the jolts.

        Returns:
            The state, and the observation: all readings up to the nudge, or one reading in a control task. The
            position of a hidden ball is zero.
        """
        words = jnp.resize(jax.random.key_data(key)[-2:], (2,))  # some types of key have one word
        return self.start_launch(SeededDraws(words, np.uint32(Purpose.TRAINING)), jnp.array(0))

    def start_launch(self, draws: Draws, index: Array) -> tuple[EnvironmentState, Readings]:
        """Start an episode on a given launch, and return what `reset` does.

        Args:
            draws: The random streams, such as `Experiment.draws`.
            index: The launch's number, as an integer array.
        """
        origin = draw_start(self._problem, draws, index).source
        origin = roll_to_nudge(origin, self._problem) if isinstance(self.task, Task) else origin
        state = EnvironmentState(origin.state, jnp.zeros((), jnp.int32), origin)
        return state, self._observe(state)

    def step(self, state: EnvironmentState, action: Action) -> tuple[EnvironmentState, TimeStep]:
        """Apply one action. Nothing resets by itself, so mask or reset the episodes that have ended.

        Args:
            state: From `reset` or the previous `step`.
            action: An impulse in m/s, shape (2,). A norm above `task.max_action` is scaled down to it.
        """
        task, origin, problem, action = self.task, state.origin, self._problem, jnp.asarray(action, float)
        if isinstance(origin, Launch):
            ball = compute_real_path(origin, problem.action_space.clip(action), self.world, problem.task)[-1]
            terminated = jnp.array(True)
        else:
            ball, _, terminated = problem.step(state.ball, action, problem.get_step_key(origin, state.step_index))
        success = task.is_success(ball)
        state = EnvironmentState(ball, state.step_index + 1, origin)
        truncated = ~terminated & (state.step_index >= task.max_steps)
        return state, TimeStep(self._observe(state), success.astype(float), terminated, truncated, task.miss(ball))

    @property
    def _problem(self) -> Courtyard:
        return create_courtyard(self.world, self.task, self.sigma)

    def _observe(self, state: EnvironmentState) -> Readings:
        problem, origin = self._problem, state.origin
        if isinstance(origin, Launch):
            positions, visible = jax.vmap(problem.observe)(origin.path, origin.noise)
        else:
            positions, visible = problem.observe(state.ball, problem.get_sensor_key(origin, state.step_index))
        return Readings(jnp.where(visible[..., None], positions, 0), visible)
