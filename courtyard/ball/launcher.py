"""The distribution of the ball's starting state."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.arrays import Scalar
from courtyard._internal.distributions import cos_turns
from courtyard._internal.validation import has_tracer, validate_interval
from courtyard.ball.shapes import Pair, State
from courtyard.ball.world import HIGH, LOW

MIN_PRIOR_SPREAD = 0.05  # a Gaussian filter needs some spread in a coordinate that is exact


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True)
class Launcher:
    """The start of an episode. Each attribute is the range (low, high) of an independent uniform.

    Attributes:
        x: The position in metres from the left wall.
        y: The position in metres from the bottom wall.
        speed: The speed in m/s.
        direction: The angle in radians from the x axis.
    """

    x: Pair = (0.5, 0.5)
    y: Pair = (1.0, 4.0)
    speed: Pair = (2.0, 3.0)
    direction: Pair = (-0.3, 0.3)

    def __post_init__(self) -> None:
        limits = {"x": (LOW, HIGH[0]), "y": (LOW, HIGH[1]), "speed": (0, 1000), "direction": (-math.tau, math.tau)}
        vars(self).update({name: validate_interval(name, getattr(self, name), *limits[name]) for name in limits})

    def tree_flatten(self) -> tuple[tuple[Any, ...], None]:
        """Return the children for JAX."""
        return (self.x, self.y, self.speed, self.direction, self._moments), None

    @classmethod
    def tree_unflatten(cls, _: None, children: tuple[Any, ...]) -> Launcher:
        """Rebuild a launcher for JAX, without validation."""
        launcher = object.__new__(cls)
        vars(launcher).update(zip(("x", "y", "speed", "direction", "_moments"), children, strict=True))
        return launcher

    def compute_state(self, uniforms: Any) -> State:
        """Map four uniforms to a starting state.

        Args:
            uniforms: The quantiles of speed, direction, y and x, in that order.
        """
        ranges = self.speed, self.direction, self.y, self.x
        speed, angle, y, x = (low + (high - low) * value for (low, high), value in zip(ranges, uniforms, strict=True))
        return jnp.stack([x, y, speed * cos_turns(angle / math.tau), speed * cos_turns(angle / math.tau - 0.25)])

    @cached_property
    def _moments(self) -> tuple[Scalar, ...]:
        """Use NumPy unless a range is traced. The result travels among the leaves, so no estimator compiles this."""
        xp = jnp if has_tracer(ranges := [self.x, self.y, self.speed, self.direction]) else np
        low, high = xp.array(ranges).T
        (x, y, speed, angle), width = (low + high) / 2, high - low
        heading = xp.sinc(width[3] / math.tau) * xp.stack([xp.cos(angle), xp.sin(angle)])
        squared_heading = (1 + xp.array([1, -1]) * xp.sinc(width[3] / math.pi) * xp.cos(2 * angle)) / 2
        velocity_variance = (speed**2 + width[2] ** 2 / 12) * squared_heading - (speed * heading) ** 2
        variance = xp.maximum(xp.concatenate([width[:2] ** 2 / 12, velocity_variance]), MIN_PRIOR_SPREAD**2)
        prior = xp.concatenate([xp.stack([x, y]), speed * heading, xp.sqrt(variance)]).round(2)
        return tuple(prior.tolist() if xp is np else prior)

    def get_prior(self) -> tuple[State, State]:
        """Return the mean and standard deviation of the starting state, to the two decimals of the published prior."""
        return jnp.array(self._moments[:4]), jnp.array(self._moments[4:])
