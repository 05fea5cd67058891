"""Gymnasium's functional environments, in the extra `gym`."""

import functools
from typing import Any

import equinox as eqx
import jax

from courtyard._internal.arrays import Action, Key, Scalar, Tree
from courtyard._internal.validation import validate_number
from courtyard.environments.extras import require_extra
from courtyard.environments.state_keys import insert_keys, remove_keys
from courtyard.errors import ArgumentError
from courtyard.protocols import Box
from courtyard.protocols.problem import Transition


class GymnasiumAdapter(eqx.Module):
    """A `gymnasium.experimental.functional.FuncEnv` that is written in JAX, as a `POMDP`.

    Args:
        environment: The instance. Adapters that share one also share their compiled code.
        max_steps: An episode is truncated after this many steps.
        params: Its parameters, by default `environment.get_default_params()`. A pytree's floats are traced.
    """

    environment: Any = eqx.field(static=True)
    max_steps: int = eqx.field(static=True)
    params: Any
    action_space: Box

    def __init__(self, environment: Any, max_steps: int, params: Any = None) -> None:
        with require_extra("gym"):
            from gymnasium import spaces
            from gymnasium.experimental.functional import FuncEnv
        if not isinstance(environment, FuncEnv):
            raise ArgumentError("environment", environment, "an instance of gymnasium.experimental.functional.FuncEnv")
        space = environment.action_space
        if not isinstance(space, spaces.Box) or space.dtype.kind != "f":
            requirement = "a Box of floats (discrete actions are not supported)"
            raise ArgumentError(f"{type(environment).__name__}.action_space", space, requirement)
        self.environment, self.max_steps, self.action_space = environment, max_steps, Box(space.low, space.high)
        self.params = environment.get_default_params() if params is None else params

    def reset(self, key: Key) -> Tree:
        """Return the result of `initial`."""
        return remove_keys(self.environment.initial(key, self.params))

    def step(self, state: Tree, action: Action, key: Key) -> Transition:
        """Return the results of `transition`, `reward` and `terminal`."""
        state_key, transition_key, reward_key, terminal_key = jax.random.split(key, 4)
        state = insert_keys(state, state_key)
        next_state = self.environment.transition(state, action, transition_key, self.params)
        reward = self.environment.reward(state, action, next_state, reward_key, self.params)
        return remove_keys(next_state), reward, self.environment.terminal(next_state, terminal_key, self.params)

    def observe(self, state: Tree, key: Key) -> Tree:
        """Return the result of `observation`."""
        state_key, key = jax.random.split(key)
        return remove_keys(self.environment.observation(insert_keys(state, state_key), key, self.params))


class Pendulum(GymnasiumAdapter):
    """Gymnasium's `PendulumFunctional`, with the 200 steps of `Pendulum-v1`.

    Args:
        gravity: The acceleration in m/s². It is traced, so a new value compiles nothing.
    """

    def __init__(self, gravity: Scalar = 10.0) -> None:
        environment = _load_pendulum()
        params = environment.get_default_params(g=validate_number("gravity", gravity, -1000, 1000))
        super().__init__(environment, 200, params)


@functools.cache
def _load_pendulum() -> Any:
    with require_extra("gym"):
        from gymnasium.envs.phys2d.pendulum import PendulumFunctional
    return PendulumFunctional()
