"""The problem that a planner solves: over nudges, or over sequences of actions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.arrays import Key, Scalar
from courtyard.protocols.spaces import ActionSpace


@dataclass(frozen=True)
class Search(ABC):
    """Find a cheap candidate with K evaluations of `cost`.

    A candidate is a nudge of shape (2,), or a plan of shape (horizon, *action_space.shape). In the courtyard its unit
    is m/s. A `Box` of actions is mapped to the range −1 to 1.

    Attributes:
        cost: Maps one candidate to a scalar.
        candidates: K random candidates, the same for every planner.
        action_space: The allowed actions, in the candidates' units.
        key: A random key.
        batch_size: How many evaluations of `cost` fit in memory together.
        lower_bound: The cost of a perfect candidate, if the score declares one.
        center: Where a local search should start: the zero nudge, or the previous plan.
        spread: The standard deviation around `center` with which a sampler should start.
        noise: K standard normal perturbations, each shaped like a candidate.
    """

    cost: Callable[[Array], Array]
    candidates: Float[Array, "k *action"]
    action_space: ActionSpace
    key: Key
    batch_size: int
    lower_bound: Scalar | None
    center: Array
    spread: Scalar
    noise: Float[Array, "k *action"]

    @property
    def budget(self) -> int:
        """K, the number of candidates that the planner must return."""
        return len(self.candidates)

    @property
    def max_nudge(self) -> Scalar:
        """The largest norm of an action in a `Disc`, or 1 in a `Box`."""
        return self.action_space.radius

    def costs(self, nudges: Array) -> Array:
        """Return the cost of each candidate.

        Args:
            nudges: Candidates along the first axis.
        """
        return self.map_batches(self.cost, nudges)

    def map_batches(self, function: Callable[[Array], Any], nudges: Array) -> Any:
        """Apply `jax.vmap`, with at most `batch_size` candidates at a time.

        Args:
            function: Maps one candidate to a pytree of arrays.
            nudges: Candidates along the first axis.
        """
        count = len(nudges)
        if count <= self.batch_size:
            return jax.vmap(function)(nudges)
        batch_count = -(-count // self.batch_size)
        padded = jnp.concatenate([nudges, jnp.zeros((-count % batch_count, *nudges.shape[1:]))])
        results = jax.lax.map(jax.vmap(function), padded.reshape(batch_count, -1, *nudges.shape[1:]))
        return jax.tree.map(lambda result: result.reshape(-1, *result.shape[2:])[:count], results)

    def clip(self, nudges: Array) -> Array:
        """Return the nearest allowed actions.

        Args:
            nudges: Actions, with any leading axes.
        """
        return self.action_space.clip(nudges)

    @abstractmethod
    def draw_trial(self, trial_index: Array, draw_count: Array) -> tuple[Array, Array]:
        """Return a fresh candidate and a unit perturbation, for one trial of a sequential search.

        Args:
            trial_index: The number of earlier trials.
            draw_count: The number of uniforms that they used: 2 for a fresh nudge and 4 for a perturbation.
        """
