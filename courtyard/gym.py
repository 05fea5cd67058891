"""Gymnasium environments on top of `Environment`. Importing this module registers them.

| Id | Task |
|---|---|
| `Courtyard-v0` | nudge |
| `CourtyardMaze-v0` | maze |
| `CourtyardDock-v0` | dock |

An observation is a row (x, y, visible), all zero if the ball is hidden; the nudge task has one row per reading. An
action is the impulse in units of `task.max_action`, scaled back onto the disc. The reward is 1 for a success.
"""

from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector.utils import batch_space
from jaxtyping import Array

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws, Purpose, create_draws
from courtyard._internal.validation import MAX_LAUNCHES, MAX_SEED, validate_integer, validate_seed
from courtyard.ball.environment import Environment, EnvironmentState
from courtyard.ball.rendering import render_floor
from courtyard.ball.sensor import Readings
from courtyard.ball.task import DOCK, MAZE, MAZE_WORLD, AnyTask, Task
from courtyard.ball.world import DT, FLOOR, World
from courtyard.errors import ArgumentError, InputError

_METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}


class CourtyardVectorEnv(gymnasium.vector.VectorEnv):
    """Many episodes in one compiled call. An episode that has ended is reset by the next step.

    `reset(seed=s)` draws training launches. `reset(options={"seed": s, "launch": i})` selects the evaluation's, those
    of `Experiment(seed=s)` from number i on. Either way, each new episode takes the next launch.

    Args:
        num_envs: The number of episodes.
        sigma: The sensor's standard deviation in metres.
        world: The real world, by default `World()`.
        task: The task, by default `Task()`.
        render_mode: "rgb_array" or None.
    """

    metadata = {**_METADATA, "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        sigma: float = 0.1,
        world: World | None = None,
        task: AnyTask | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ArgumentError("render_mode", render_mode, '"rgb_array" or None')
        self.num_envs, self.render_mode = validate_integer("num_envs", num_envs, 1, 2**20), render_mode
        self.environment = Environment(world or World(), task or Task(), sigma)
        task, margin = self.environment.task, 7 * self.environment.sigma + 5  # beyond any reading that can be drawn
        shape = (task.nudge_step + 1, 3) if isinstance(task, Task) else (3,)
        bounds = [-margin, -margin, 0], [FLOOR[0] + margin, FLOOR[1] + margin, 1]
        self.single_observation_space = gymnasium.spaces.Box(*(np.full(shape, bound, np.float32) for bound in bounds))
        self.single_action_space = gymnasium.spaces.Box(-1, 1, (2,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._device_environment = jax.device_put(self.environment)  # Python floats would be copied at every step
        self._draws: Draws | None = None
        self._states: EnvironmentState | None = None
        self._next_launch, self._ended = 0, np.ones(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Start all episodes, and return their observations and launch numbers."""
        super().reset(seed=seed)
        options = options or {}
        if "seed" in options:
            self._draws, self._next_launch = create_draws(validate_seed(options["seed"])), 0
        elif seed is not None or self._draws is None:
            self._draws, self._next_launch = create_draws(self.np_random_seed % (MAX_SEED + 1), Purpose.TRAINING), 0
        self._next_launch = validate_integer("launch", options.get("launch", self._next_launch), 0, MAX_LAUNCHES - 1)
        indices = self._take_launches(np.ones(self.num_envs, bool))
        self._states, observations = _reset(self._device_environment, self._draws, indices)
        self._ended = np.zeros(self.num_envs, bool)
        return np.array(observations), {"launch": indices}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        """Apply `actions`, shape (num_envs, 2). The info has each episode's `miss` in metres and `is_success`."""
        if self._states is None or self._draws is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        actions = np.asarray(actions, np.float32)
        if actions.shape != (self.num_envs, 2) or not np.isfinite(actions).all():
            raise InputError(
                f"Each action must be two finite numbers, shape ({self.num_envs}, 2) in all, not {actions}."
            )
        indices = self._take_launches(self._ended)
        self._states, results = _step(
            self._device_environment, self._states, actions, self._draws, indices, self._ended
        )
        observations, rewards, terminated, truncated, misses = map(np.array, results)
        self._ended = terminated | truncated
        return observations, rewards, terminated, truncated, {"miss": misses, "is_success": rewards > 0}

    def render(self) -> tuple[np.ndarray, ...] | None:
        """Return one RGB image of each episode's true state."""
        if self.render_mode is None or self._states is None:
            return None
        return tuple(
            render_floor(self.environment.world, self.environment.task, ball) for ball in np.array(self._states.ball)
        )

    def _take_launches(self, needs_launch: np.ndarray) -> np.ndarray:
        indices = (self._next_launch + np.cumsum(needs_launch) - 1) % MAX_LAUNCHES
        self._next_launch = (self._next_launch + int(needs_launch.sum())) % MAX_LAUNCHES
        return indices.astype(np.int32)


class CourtyardEnv(gymnasium.Env):
    """One episode at a time. It takes the arguments and `reset` options of `CourtyardVectorEnv`, but for `num_envs`."""

    metadata = _METADATA

    def __init__(
        self,
        sigma: float = 0.1,
        world: World | None = None,
        task: AnyTask | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._vector, self.render_mode = CourtyardVectorEnv(1, sigma, world, task, render_mode), render_mode
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self._ended = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Start the next episode, and return its observation and launch number."""
        super().reset(seed=seed)
        observations, info = self._vector.reset(seed=seed, options=options)
        self._ended = False
        return observations[0], {"launch": int(info["launch"][0])}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        """Apply `action`, shape (2,). The info has the `miss` in metres and `is_success`."""
        if self._ended:
            raise gymnasium.error.ResetNeeded("No episode is running: call reset first.")
        observations, rewards, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        self._ended = bool(terminated[0] or truncated[0])
        info = {name: values.item() for name, values in info.items()}
        return observations[0], rewards.item(), terminated.item(), truncated.item(), info

    def render(self) -> np.ndarray | None:
        """Return an RGB image of the true state."""
        return images[0] if (images := self._vector.render()) else None


def _to_observation(readings: Readings) -> Array:
    return jnp.concatenate([readings.positions, readings.visible[..., None]], axis=-1).astype(jnp.float32)


def _start_launches(environment: Environment, draws: Draws, indices: Any) -> tuple[EnvironmentState, Array]:
    states, readings = jax.vmap(lambda index: environment.start_launch(draws, index))(indices)
    return states, _to_observation(readings)


_reset = jit(_start_launches)


@jit
def _step(
    environment: Environment, states: EnvironmentState, actions: Any, draws: Draws, indices: Any, ended: Any
) -> Any:
    states, time_steps = jax.vmap(environment.step)(states, actions * environment.task.max_action)
    continued = states, (_to_observation(time_steps.observation), *time_steps[1:])
    new_states, observations = _start_launches(environment, draws, indices)
    flags = jnp.zeros_like(ended)
    restarted = new_states, (observations, flags.astype(float), flags, flags, environment.task.miss(new_states.ball))
    return jax.vmap(lambda flag, *pair: jax.tree.map(lambda new, old: jnp.where(flag, new, old), *pair))(
        ended, restarted, continued
    )


for _id, _options in {
    "Courtyard-v0": {},
    "CourtyardMaze-v0": {"world": MAZE_WORLD, "task": MAZE},
    "CourtyardDock-v0": {"task": DOCK},
}.items():
    gymnasium.register(
        _id, "courtyard.gym:CourtyardEnv", vector_entry_point="courtyard.gym:CourtyardVectorEnv", kwargs=_options
    )
