"""MuJoCo Playground's environments, in the extra `mujoco`."""

import functools
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.trees import select
from courtyard._internal.validation import validate_integer
from courtyard.environments.extras import require_extra
from courtyard.environments.state_keys import insert_keys, remove_keys
from courtyard.errors import ArgumentError
from courtyard.protocols import Box
from courtyard.protocols.problem import Transition


class PlaygroundAdapter(eqx.Module):
    """A `mujoco_playground.MjxEnv` as a `POMDP`, with actions from −1 to 1. The state is Playground's own.

    Args:
        environment: The instance, with `impl="jax"`. Adapters that share one also share their compiled code.
        action_repeat: The number of its steps for which each action is held. Their rewards are summed.
        episode_length: The number of its steps in an episode, rounded down to a multiple of `action_repeat`.
    """

    environment: Any = eqx.field(static=True)
    action_repeat: int = eqx.field(static=True)
    max_steps: int = eqx.field(static=True)
    action_space: Box

    def __init__(self, environment: Any, action_repeat: int = 1, episode_length: int = 1000) -> None:
        with require_extra("mujoco"):
            from mujoco_playground import MjxEnv
        if not isinstance(environment, MjxEnv):
            raise ArgumentError("environment", environment, "an instance of mujoco_playground.MjxEnv")
        episode_length = validate_integer("episode_length", episode_length, 1, 10**9)
        self.action_repeat = validate_integer("action_repeat", action_repeat, 1, episode_length)
        self.environment, self.max_steps = environment, episode_length // self.action_repeat
        self.action_space = Box(-1, 1, (environment.action_size,))

    def reset(self, key: Key) -> Tree:
        """Return the first state."""
        return remove_keys(self.environment.reset(key))

    def step(self, state: Tree, action: Action, key: Key) -> Transition:
        """Hold `action` for `action_repeat` steps, or until the episode terminates."""

        def repeat_action(carry: Transition, key: Key) -> tuple[Transition, None]:
            state, total_reward, terminated = carry
            state = remove_keys(self.environment.step(insert_keys(state, key), action))
            return select(terminated, carry, (state, total_reward + state.reward, state.done != 0)), None

        keys = jax.random.split(key, self.action_repeat)
        return jax.lax.scan(repeat_action, (state, jnp.zeros(()), jnp.array(False)), keys)[0]

    def observe(self, state: Tree, key: Key) -> Tree:
        """Return the observation that the state holds."""
        return state.obs


class Playground(PlaygroundAdapter):
    """A task of Playground's port of the DeepMind Control Suite.

    Args:
        name: One of `mujoco_playground.dm_control_suite.ALL_ENVS`.
        action_repeat: The number of its steps for which each action is held.
    """

    def __init__(self, name: str = "CartpoleSwingup", action_repeat: int = 8) -> None:
        with require_extra("mujoco"):
            from mujoco_playground import dm_control_suite
        if name not in dm_control_suite.ALL_ENVS:
            raise ArgumentError("name", name, f"one of {', '.join(dm_control_suite.ALL_ENVS)}")
        episode_length = dm_control_suite.get_default_config(name).episode_length
        super().__init__(_load_task(dm_control_suite, name), action_repeat, episode_length)


@functools.cache
def _load_task(suite: Any, name: str) -> Any:
    return suite.load(name, config_overrides={"impl": "jax"})
