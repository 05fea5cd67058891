"""Gymnasium environments on top of `Environment`. Importing this module registers them.

| Id | Task |
|---|---|
| `Courtyard-v0` | nudge |
| `CourtyardMaze-v0` | maze |
| `CourtyardDock-v0` | dock |

An observation is a row (x, y, visible), all zero if the ball is hidden; the nudge task has one row per reading. An
action is the impulse in units of `task.max_action`, scaled back onto the disc. The reward is 1 for a success, or with
`dense_reward=True` minus the miss in metres, from which `courtyard.PPO` learns.
"""

import traceback
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws, Purpose, create_draws
from courtyard._internal.validation import MAX_LAUNCHES, validate_boolean, validate_integer, validate_seed
from courtyard.ball.environment import Environment, EnvironmentState
from courtyard.ball.rendering import render_floor
from courtyard.ball.sensor import Readings
from courtyard.ball.task import DOCK, MAZE, MAZE_WORLD, AnyTask, Task
from courtyard.ball.world import DT, FLOOR, World
from courtyard.environments.extras import require_extra
from courtyard.errors import ArgumentError, InputError

with require_extra("gym"):
    import gymnasium
    from gymnasium.vector.utils import batch_space

_METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}
_LAUNCH_OPTIONS = ("seed", "launch")
_TRAINING_DRAWS = create_draws(0, Purpose.TRAINING)


class CourtyardVectorEnv(gymnasium.vector.VectorEnv):
    """Many episodes in one compiled call. An episode that has ended is reset by the next step.

    Each episode is a training launch, drawn from `np_random`. `reset(options={"seed": s, "launch": i})` selects the
    launches of `Experiment(seed=s)` instead, in order from index i, until `np_random` is seeded or replaced.

    Args:
        num_envs: The number of episodes.
        sigma: The sensor's standard deviation in metres.
        world: The real world, by default `World()`.
        task: The task, by default `Task()`.
        render_mode: "rgb_array" or None.
        max_episode_steps: Truncates an episode after this many steps, in addition to the task's own limit.
        dense_reward: Whether each step's reward is minus the miss in metres, in place of 1 for a success.
    """

    metadata = {**_METADATA, "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        sigma: float = 0.1,
        world: World | None = None,
        task: AnyTask | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        dense_reward: bool = False,
    ) -> None:
        if max_episode_steps is not None:
            max_episode_steps = validate_integer("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
        self.max_episode_steps = max_episode_steps
        self.dense_reward = validate_boolean("dense_reward", dense_reward)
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
        self._states: EnvironmentState | None = None
        self._draws = _TRAINING_DRAWS
        self._next_launch: int | None = None  # None while launches are drawn from `np_random`
        self._last_generator: np.random.Generator | None = None
        self._observations = np.zeros((self.num_envs, *shape), np.float32)
        self._launches, self._step_counts = np.zeros(self.num_envs, np.int32), np.zeros(self.num_envs, int)
        self._ended = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Start all episodes, or those of `options["reset_mask"]`. Return all observations and launch indices."""
        options = _validate_options(options, (*_LAUNCH_OPTIONS, "reset_mask"))
        mask = self._validate_reset_mask(options.get("reset_mask", np.ones(self.num_envs, bool)))
        super().reset(seed=seed)
        if self.np_random is not self._last_generator:
            self._last_generator, self._draws, self._next_launch = self.np_random, _TRAINING_DRAWS, None
        if "seed" in options:
            self._draws, self._next_launch = create_draws(validate_seed(options["seed"])), 0
        if "launch" in options:
            self._next_launch = validate_integer("launch", options["launch"], 0, MAX_LAUNCHES - 1)
        self._assign_launches(mask)
        started = _reset(self._device_environment, self._draws, self._launches)
        self._states, observations = (
            started if mask.all() else _select_episodes(mask, started, (self._states, self._observations))
        )
        self._observations, self._ended = np.asarray(observations), self._ended & ~mask
        return self._observations.copy(), _build_info(mask, launch=self._launches)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        """Apply `actions`, shape (num_envs, 2). The info has each `launch`, `miss` in metres and `is_success`."""
        if self._states is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        actions = np.asarray(actions, np.float32)
        if actions.shape != (self.num_envs, 2) or not np.isfinite(actions).all():
            raise InputError(
                f"Each action must be two finite numbers, shape ({self.num_envs}, 2) in all, not {actions}."
            )
        self._step_counts += 1
        self._assign_launches(self._ended)
        self._states, results = _step(
            self._device_environment, self._states, actions, self._draws, self._launches, self._ended
        )
        self._observations, successes, terminated, truncated, misses = map(np.array, results)
        rewards = np.where(self._ended, 0, -misses) if self.dense_reward else successes  # an autoreset has no reward
        if self.max_episode_steps is not None:
            truncated |= self._step_counts >= self.max_episode_steps
        self._ended = terminated | truncated
        info = _build_info(np.ones(self.num_envs, bool), launch=self._launches, miss=misses, is_success=successes > 0)
        return self._observations.copy(), rewards, terminated, truncated, info

    def render(self) -> tuple[np.ndarray, ...] | None:
        """Return one RGB image of each episode's true state."""
        if self.render_mode is None or self._states is None:
            return None
        return tuple(
            render_floor(self.environment.world, self.environment.task, ball) for ball in np.array(self._states.ball)
        )

    def _validate_reset_mask(self, reset_mask: Any) -> np.ndarray:
        mask = np.asarray(reset_mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise ArgumentError("reset_mask", reset_mask, f"{self.num_envs} booleans, at least one of them True")
        if self._states is None and not mask.all():
            raise gymnasium.error.ResetNeeded("Reset all environments before using reset_mask.")
        return mask

    def _assign_launches(self, mask: np.ndarray) -> None:
        """Give the episodes of `mask` new launch indices, and a step count of zero."""
        count = int(mask.sum())
        if self._next_launch is None:
            self._launches[mask] = self.np_random.integers(MAX_LAUNCHES, size=count)
        else:
            self._launches[mask] = (self._next_launch + np.arange(count)) % MAX_LAUNCHES
            self._next_launch += count
        self._step_counts[mask] = 0


class CourtyardEnv(gymnasium.Env):
    """One episode at a time. Its arguments and the options `seed` and `launch` are those of `CourtyardVectorEnv`."""

    metadata = _METADATA

    def __init__(
        self,
        sigma: float = 0.1,
        world: World | None = None,
        task: AnyTask | None = None,
        render_mode: str | None = None,
        dense_reward: bool = False,
    ) -> None:
        self._vector = CourtyardVectorEnv(1, sigma, world, task, render_mode, dense_reward=dense_reward)
        self.render_mode = render_mode
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self._ended = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Start the next episode, and return its observation and launch index."""
        options = _validate_options(options, _LAUNCH_OPTIONS)
        if options and _is_called_by_vector_env():
            raise InputError(
                f"In a sync or async vector environment, options={options} would give every environment the same "
                'launches. Use gymnasium.make_vec with its default vectorization_mode, "vector_entry_point".'
            )
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        observations, info = self._vector.reset(options=options)
        self._ended = False
        return observations[0], _unbatch_info(info)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        """Apply `action`, shape (2,). The info has the `launch`, the `miss` in metres and `is_success`."""
        if self._ended:
            raise gymnasium.error.ResetNeeded("No episode is running: call reset first.")
        observations, rewards, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        self._ended = bool(terminated[0] or truncated[0])
        return observations[0], rewards.item(), terminated.item(), truncated.item(), _unbatch_info(info)

    def render(self) -> np.ndarray | None:
        """Return an RGB image of the true state."""
        return images[0] if (images := self._vector.render()) else None


def _validate_options(options: dict[str, Any] | None, allowed_keys: Sequence[str]) -> dict[str, Any]:
    for key in options or {}:
        if key not in allowed_keys:
            raise ArgumentError("A key of options", key, f"one of {', '.join(allowed_keys)}")
    return options or {}


def _is_called_by_vector_env() -> bool:
    """Gymnasium passes the same options to every sub-environment, and tells none its index or that it is one."""
    modules = {gymnasium.vector.SyncVectorEnv.__module__, gymnasium.vector.AsyncVectorEnv.__module__}
    return any(frame.f_globals.get("__name__") in modules for frame, _ in traceback.walk_stack(None))


def _build_info(mask: np.ndarray, **columns: np.ndarray) -> dict[str, np.ndarray]:
    """Return a vector environment's info, in which `_NAME` masks the valid entries of `NAME`."""
    return {name: values.copy() for name, values in columns.items()} | {f"_{name}": mask.copy() for name in columns}


def _unbatch_info(info: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: values.item() for name, values in info.items() if not name.startswith("_")}


def _to_observation(readings: Readings) -> Array:
    return jnp.concatenate([readings.positions, readings.visible[..., None]], axis=-1).astype(jnp.float32)


def _start_launches(environment: Environment, draws: Draws, indices: Any) -> tuple[EnvironmentState, Array]:
    states, readings = jax.vmap(lambda index: environment.start_launch(draws, index))(indices)
    return states, _to_observation(readings)


def _select_episodes(mask: Any, selected: Any, others: Any) -> Any:
    """Return the episodes of the pytree `selected` where `mask` is true, and those of `others` elsewhere."""
    return jax.vmap(lambda flag, *pair: jax.tree.map(lambda new, old: jnp.where(flag, new, old), *pair))(
        mask, selected, others
    )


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
    return _select_episodes(ended, restarted, continued)


for _id, _options in {
    "Courtyard-v0": {},
    "CourtyardMaze-v0": {"world": MAZE_WORLD, "task": MAZE},
    "CourtyardDock-v0": {"task": DOCK},
}.items():
    gymnasium.register(
        _id, "courtyard.gym:CourtyardEnv", vector_entry_point="courtyard.gym:CourtyardVectorEnv", kwargs=_options
    )
