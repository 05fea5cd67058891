"""Constants of the physics that are drawn anew for each episode."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard._internal.validation import validate_interval
from courtyard.ball.shapes import Pair
from courtyard.ball.world import World
from courtyard.errors import ArgumentError

type Constants = dict[str, Any]  # by the names of `Randomize`'s fields

_LIMITS = {"friction": (0, 1000), "restitution": (0, 1), "wind_x": (-100, 100), "wind_y": (-100, 100)}


class Randomize(NamedTuple):
    """The range (low, high) from which a constant is drawn uniformly, or None to keep the `World`'s value.

    An agent is told the ranges, and never an episode's values.

    Attributes:
        friction: Per second.
        restitution: Of the walls.
        wind_x: In m/s².
        wind_y: In m/s².
    """

    friction: Pair | None = None
    restitution: Pair | None = None
    wind_x: Pair | None = None
    wind_y: Pair | None = None

    @property
    def ranges(self) -> dict[str, Pair]:
        """The ranges that are set, in the order in which their constants follow (x, y, vx, vy) in a state."""
        return {name: bounds for name, bounds in self._asdict().items() if bounds is not None}

    def compute_constants(self, quantiles: Any) -> Constants:
        """Return the constants at one quantile for each of the four fields."""
        indices = {name: self._fields.index(name) for name in self.ranges}
        return {name: low + (high - low) * quantiles[indices[name]] for name, (low, high) in self.ranges.items()}

    def sample(self, key: Key) -> Constants:
        """Draw the constants. Each has the same quantile whichever others are drawn."""
        return self.compute_constants(jax.random.uniform(key, (len(self),))) if self.ranges else {}

    def apply_means(self, world: World) -> World:
        """Return `world` with the middle of each range."""
        return apply_constants(world, self.compute_constants([0.5] * len(self)))

    def append_constants(self, ball: Array, constants: Constants) -> Array:
        """Return (x, y, vx, vy), followed by `constants`."""
        return jnp.hstack([ball, *(constants[name] for name in self.ranges)]) if self.ranges else ball

    def read_constants(self, state: Array) -> Constants:
        """Return the constants that follow (x, y, vx, vy) in `state`, if any, within their ranges."""
        pairs = zip(self.ranges.items(), range(4, len(state)), strict=False)
        return {name: jnp.clip(state[index], *bounds) for (name, bounds), index in pairs}


def get_constants(world: World) -> Constants:
    """Return those constants of `world` that can be drawn."""
    return dict(zip(Randomize._fields, (world.friction, world.restitution, *(world.wind or (0.0, 0.0))), strict=True))


def apply_constants(world: World, constants: Constants) -> World:
    """Return `world` with `constants` in place of its own."""
    friction, restitution, wind_x, wind_y = (get_constants(world) | constants).values()
    wind = (wind_x, wind_y) if constants.keys() & {"wind_x", "wind_y"} else world.wind
    return world._replace(friction=friction, restitution=restitution, wind=wind)


def validate_randomize(name: str, randomize: Any) -> Randomize:
    """Return `randomize` with tuples of floats. Errors name its fields `name.FIELD`."""
    if not isinstance(randomize, Randomize):
        raise ArgumentError(name, randomize, "a Randomize")
    ranges = {
        field: validate_interval(f"{name}.{field}", bounds, *_LIMITS[field])
        for field, bounds in randomize.ranges.items()
    }
    return Randomize(**ranges)
