"""The sets of allowed actions."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, clip_norm
from courtyard._internal.distributions import sample_disc, sample_lattice_uniforms
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import has_tracer, validate_number
from courtyard.errors import InputError


class ActionSpace(eqx.Module):
    """A bounded set of continuous actions.

    Planners and policy networks work in its `isotropic` form, so that no option of theirs depends on its units.
    """

    if TYPE_CHECKING:  # a subclass defines each of these as a field or as a property

        @property
        def shape(self) -> tuple[int, ...]:
            """The shape of one action."""

        @property
        def radius(self) -> Scalar:
            """The extent of `isotropic` along each axis."""

    @property
    def size(self) -> int:
        """The number of elements in one action."""
        return math.prod(self.shape)

    @property
    def isotropic(self) -> ActionSpace:
        """This space, centred on zero and with one scale for all coordinates."""
        return self

    def to_isotropic(self, actions: Array) -> Array:
        """Map actions, with any leading axes, into `isotropic`."""
        return actions

    def from_isotropic(self, actions: Array) -> Array:
        """Invert `to_isotropic`."""
        return actions

    @abstractmethod
    def clip(self, actions: Array) -> Array:
        """Return the nearest allowed actions, with any leading axes."""

    @abstractmethod
    def sample(self, key: Key) -> Action:
        """Return one action, uniformly distributed."""

    def sample_evenly(self, key: Key, count: int) -> Array:
        """Return `count` actions that cover the space."""
        return jax.vmap(self.sample)(jax.random.split(key, count))


class Disc(ActionSpace):
    """Actions of shape (2,) with a norm of at most `radius`."""

    radius: Scalar = eqx.field(converter=lambda radius: validate_number("radius", radius, 0, 1e9))

    @property
    def shape(self) -> tuple[int, ...]:
        """(2,)."""
        return (2,)

    def clip(self, actions: Array) -> Array:
        """Scale each action outside the disc back onto it."""
        return clip_norm(actions, self.radius)

    def sample(self, key: Key) -> Action:
        """Return one action, uniformly distributed."""
        return sample_disc(create_fast_stream(key), 0, 1, self.radius)[0]

    def sample_evenly(self, key: Key, count: int) -> Array:
        """Return `count` points of a randomly shifted lattice."""
        area, turns = sample_lattice_uniforms(create_fast_stream(key), count, 2)
        directions = jnp.stack([jnp.cos(2 * jnp.pi * turns), jnp.sin(2 * jnp.pi * turns)], axis=1)
        return self.radius * jnp.sqrt(area)[:, None] * directions


class Box(ActionSpace):
    """Actions with a finite range in each coordinate.

    Args:
        low: The lower bounds: a number or an array.
        high: The upper bounds.
        shape: The shape of an action; by default that of the bounds, which is () for two numbers.
    """

    bounds: tuple[tuple[Scalar, ...], ...]  # numbers rather than arrays, so that a Box can also be a static field
    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, low: Any, high: Any, shape: tuple[int, ...] | None = None) -> None:
        xp: Any = jnp if has_tracer((low, high)) else np
        low, high = xp.asarray(low, float), xp.asarray(high, float)
        try:
            self.shape = np.broadcast_shapes(low.shape, high.shape, () if shape is None else shape)
        except ValueError:
            raise InputError(f"Box has low of shape {low.shape}, high of shape {high.shape} and {shape=}.") from None
        if xp is np and not (math.prod(self.shape) and np.isfinite(high - low).all() and (low < high).all()):
            raise InputError(f"Box needs finite bounds with low < high, got low={low} and high={high}.")
        rows = (xp.broadcast_to(bound, self.shape).ravel() for bound in (low, high))
        self.bounds = tuple(tuple(row.tolist() if xp is np else row) for row in rows)

    @property
    def low(self) -> Action:
        """The lower bounds."""
        return jnp.array(self.bounds[0]).reshape(self.shape)

    @property
    def high(self) -> Action:
        """The upper bounds."""
        return jnp.array(self.bounds[1]).reshape(self.shape)

    @property
    def radius(self) -> float:
        """1."""
        return 1.0

    @property
    def isotropic(self) -> Box:
        """The box from −1 to 1."""
        return Box(-1, 1, self.shape)

    def to_isotropic(self, actions: Array) -> Array:
        """Map `low` to −1 and `high` to 1."""
        return (2 * actions - self.low - self.high) / (self.high - self.low)

    def from_isotropic(self, actions: Array) -> Array:
        """Map −1 to `low` and 1 to `high`."""
        return (self.low + self.high + actions * (self.high - self.low)) / 2

    def clip(self, actions: Array) -> Array:
        """Clip each coordinate to its range."""
        return jnp.clip(actions, self.low, self.high)

    def sample(self, key: Key) -> Action:
        """Return one action, uniformly distributed."""
        return jax.random.uniform(key, self.shape, minval=self.low, maxval=self.high)
