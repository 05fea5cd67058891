"""The contracts of an environment and of a sensor."""

from typing import Any, Protocol

from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard.protocols.spaces import ActionSpace


class POMDP(Protocol):
    """An environment, written for one episode: a pytree, such as an `equinox.Module`, whose floats are traced.

    | Optional method | Returns | Enables |
    |---|---|---|
    | `is_success(state)` | whether an episode that ends in `state` is a success | the column `success` |
    | `log_likelihood(observation, state)` | the log density of `observe`'s result | `particle_filter` |
    | `render(state)` | an RGB image, shape (height, width, 3) | frames in the figure of an episode |

    Attributes:
        max_steps: An episode is truncated after this many steps.
        action_space: A `Box` or a `Disc`.
    """

    max_steps: int
    action_space: ActionSpace

    def reset(self, key: Key, /) -> Tree:
        """Return the first state: any pytree of arrays."""

    def step(self, state: Tree, action: Action, key: Key, /) -> tuple[Tree, Array, Array]:
        """Return the next state, the reward, and whether the episode has terminated."""

    def observe(self, state: Tree, key: Key, /) -> Tree:
        """Return what the agent sees of `state`: any pytree of arrays, with NaN for a missing value."""


class Sensor(Protocol):
    """The courtyard's sensor. With `log_likelihood(observation, state, known)`, it works with `particle_filter`."""

    def observe(self, state: Array, known: Any, key: Key, /) -> Tree:
        """Return any pytree of arrays, with NaN for a missing value.

        Args:
            state: The true (x, y, vx, vy), shape (4,).
            known: The real world, the task and σ.
            key: A random key, new at each step.
        """
