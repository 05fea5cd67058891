"""The simulator's ending, found by jumping from bounce to bounce.

Measure time by the reach: the distance coasted per unit of starting speed. The ball then moves along a straight line,
`origin + slope * reach`, and a bounce replaces one line with another. A line is carried as one complex number, for
the reason given in `rollout.pack`.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, any_in_batch
from courtyard.ball.physics import compute_reach
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.shapes import Position, State
from courtyard.ball.world import HIGH, LOW, SUBSTEP, SUBSTEP_COUNT, World
from courtyard.errors import InputError


class ClosedForm(BallMethod, eqx.Module):
    """A `Model` that agrees with `simulator` to rounding. Differentiate it in forward mode."""

    def validate_support(self, known: Courtyard) -> None:
        """Refuse a world with wind, jolts or posts."""
        super().validate_support(known)
        if known.world.wind is not None or known.world.jolt is not None or known.world.posts:
            raise InputError("closed_form cannot handle wind, jolts or posts. Use simulator (model=simulator).")

    def __call__(self, state: State, nudge: Action, known: Courtyard, key: Key) -> Position:
        """Return the ending."""
        self.validate_support(known)
        count = known.task.horizon * SUBSTEP_COUNT
        return jnp.stack([_coast(state[i], state[i + 2] + nudge[i], HIGH[i], known.world, count) for i in range(2)])


closed_form = ClosedForm()
"""The assumed world, bounce by bounce."""


def _coast(position: Array, velocity: Array, high: float, world: World, substep_count: int) -> Array:
    end = compute_reach(world.friction, substep_count * SUBSTEP)

    def get_wall_ahead(line: Array) -> Array:
        return jnp.where(line.imag > 0, high, LOW)

    def hits_again(line: Array) -> Array:
        return (line.real + line.imag * end - get_wall_ahead(line)) * line.imag > 0

    def bounce(line: Array) -> Array:
        wall = get_wall_ahead(line)
        reach = _round_up_to_substep((wall - line.real) / line.imag, world.friction)
        return _mirror(line, wall, jnp.minimum(reach, end), world.restitution)

    line = _step_until_in_bounds(jax.lax.complex(position, velocity), high, world, substep_count)
    line = jax.lax.while_loop(hits_again, bounce, line)
    return line.real + line.imag * end


def _step_until_in_bounds(line: Array, high: float, world: World, substep_count: int) -> Array:
    """Take single sub-steps while the ball is off the floor, or so fast that a bounce could throw it off."""

    def get_reach(count: Array) -> Array:
        return compute_reach(world.friction, count * SUBSTEP)

    def is_out_of_bounds(line: Array, count: Array) -> Array:
        position, stride = (
            line.real + line.imag * get_reach(count),
            line.imag * (get_reach(count + 1) - get_reach(count)),
        )
        return (position < LOW) | (position > high) | (jnp.abs(stride) > high - LOW)

    def take_substep(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        line, count = carry
        position = line.real + line.imag * get_reach(count + 1)
        wall = jnp.clip(position, LOW, high)
        line = jnp.where(wall != position, _mirror(line, wall, get_reach(count + 1), world.restitution), line)
        return line, count + 1

    # The whole batch steps together, so that the count stays a scalar. A ball that is in bounds is unaffected.
    line, count = jax.lax.while_loop(
        lambda carry: (carry[1] < substep_count) & any_in_batch(jax.lax.stop_gradient(is_out_of_bounds(*carry))),
        take_substep,
        (line, jnp.array(0)),
    )
    return jnp.where(count < substep_count, line, line.real + line.imag * get_reach(count) + 0j)


def _mirror(line: Array, wall: Array, reach: Array, restitution: Scalar) -> Array:
    origin = 2 * wall - line.real - (1 - restitution) * line.imag * reach
    return jax.lax.complex(origin, -restitution * line.imag)


def _round_up_to_substep(reach: Array, friction: Scalar) -> Array:
    """Return the reach at the end of the sub-step that contains `reach`, which is when `step` detects the wall."""
    lost_share = jnp.minimum(friction * reach, 1 - 1e-7)  # of the starting speed
    # Near zero, short series replace log1p and expm1, which are twice as slow as log and exp.
    series = reach * jnp.polyval(1 / jnp.arange(6.0, 0, -1), lost_share)
    seconds = jnp.where(lost_share < 0.08, series, -jnp.log(1 - lost_share) * (1 / jnp.maximum(friction, 1e-20)))
    remainder = (jnp.floor(seconds * (1 / SUBSTEP)) + 1) * SUBSTEP - seconds
    decay = friction * remainder
    series = remainder * (1 - decay * (1 / 2 - decay * (1 / 6)))
    coasted = jnp.where(decay < 0.02, series, (1 - jnp.exp(-decay)) * (1 / jnp.maximum(friction, 1e-20)))
    return jax.lax.stop_gradient(reach + (1 - lost_share) * coasted)
