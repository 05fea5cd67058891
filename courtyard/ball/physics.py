"""The physics, written once.

The code works on one coordinate at a time: once batched, that is the layout that XLA vectorises best.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import has_tracer
from courtyard.ball.posts import Coordinates, bounce_off_posts
from courtyard.ball.shapes import State
from courtyard.ball.world import DT, HIGH, LOW, SUBSTEP, SUBSTEP_COUNT, World
from courtyard.errors import InputError

MAX_MERGED_SPEED = (min(HIGH) - LOW) / DT  # m/s: a slower ball on the floor hits at most one wall per axis in a step


def step(
    state: State, world: World, nudge: Action | None = None, noise: Array | None = None, key: Key | None = None
) -> State:
    """Advance one ball by 0.1 s. Pure, and differentiable in the state and in the world's numbers.

    Args:
        state: (x, y, vx, vy) in metres and m/s, shape (4,). Use `jax.vmap` for several balls.
        world: The constants of the physics.
        nudge: An impulse in m/s that is added to the velocity first, shape (2,).
        noise: The two standard normals of this step's jolt, shape (2,).
        key: A random key to draw `noise` from. A world with jolts needs one of the two.

    Returns:
        The next state, shape (4,).

    Raises:
        InputError: If a shape is wrong, or if the world has jolts and there is no source of noise.
    """
    for name, value, size in (("state", state, 4), ("nudge", nudge, 2), ("noise", noise, 2)):
        if value is not None and (shape := jnp.asarray(value).shape) != (size,):
            raise InputError(f"{name} must have shape ({size},), not {shape}. Use jax.vmap to step several balls.")
    if noise is None and key is not None:
        noise = sample_normals(create_fast_stream(key), 0, 2)
    if noise is None and world.jolt is not None and (has_tracer(world.jolt) or world.jolt):
        raise InputError("world.jolt is set, so step needs key= or noise=. For no jolt, use world._replace(jolt=None).")
    state = jnp.asarray(state, float)
    return advance(state if nudge is None else apply_impulse(state, nudge), world, noise)


def advance(state: State, world: World, noise: Array | None = None) -> State:
    """Apply `step` without its checks. There is no jolt if `noise` is None."""
    x, y, vx, vy = state
    ball = x, y, vx, vy
    if len(world.posts):  # posts do not fuse into one kernel anyway, and a loop compiles five times sooner
        posts = jnp.asarray(world.posts, float)
        ball = jax.lax.fori_loop(0, SUBSTEP_COUNT, lambda _, ball: bounce_off_posts(_substep(ball, world), posts), ball)
    else:
        for _ in range(SUBSTEP_COUNT):
            ball = _substep(ball, world)
    return _apply_jolt(ball, world, noise)


def advance_substeps(state: State, world: World, noise: Array | None, count: int = SUBSTEP_COUNT) -> State:
    """Apply `count` sub-steps at once, and a jolt, in a world without wind or posts.

    For a `count` above 1, the ball must be on the floor and slower than `MAX_MERGED_SPEED`.
    """
    x, y, vx, vy = state
    return _apply_jolt(_move_between_walls((x, y, vx, vy), world, count), world, noise)


def advance_without_contacts(state: State, world: World) -> State:
    """Apply the affine part of `step`: wind and friction."""
    x, y, vx, vy = state
    reach, damping = _compute_factors(world.friction, 1)
    for _ in range(SUBSTEP_COUNT):
        vx, vy = _apply_wind(vx, vy, world)
        x, y, vx, vy = x + vx * reach, y + vy * reach, vx * damping, vy * damping
    return jnp.stack([x, y, vx, vy])


def apply_impulse(state: State, impulse: Action) -> State:
    """Add `impulse` to the velocity."""
    x, y, vx, vy = state
    return jnp.stack([x, y, vx + impulse[0], vy + impulse[1]])


@jax.jit  # traced once per shape
def compute_reach(friction: Scalar, seconds: ArrayLike) -> Array:
    """Return the distance coasted per unit of starting speed, (1 − exp(−γt))/γ, which is smooth through γ = 0."""
    decay = jnp.asarray(friction * seconds)
    is_small = jnp.abs(decay) < 1e-4
    return jnp.asarray(seconds) * jnp.where(
        is_small, 1 - decay / 2, -jnp.expm1(-decay) / jnp.where(is_small, 1.0, decay)
    )


@jax.jit  # traced once, not once per sub-step
def _substep(ball: Coordinates, world: World) -> Coordinates:
    x, y, vx, vy = ball
    return _move_between_walls((x, y, *_apply_wind(vx, vy, world)), world, 1)


def _apply_jolt(ball: Coordinates, world: World, noise: Array | None) -> State:
    x, y, vx, vy = ball
    if world.jolt is not None and noise is not None:
        vx, vy = vx + world.jolt * noise[0], vy + world.jolt * noise[1]
    return jnp.stack([x, y, vx, vy])


def _apply_wind(vx: Array, vy: Array, world: World) -> tuple[Array, Array]:
    return (vx, vy) if world.wind is None else (vx + world.wind[0] * SUBSTEP, vy + world.wind[1] * SUBSTEP)


def _compute_factors(friction: Scalar, substep_count: int) -> tuple[Array, Array]:
    """Return the reach and the damping. `exp` can be off in the last bit, and an error in the damping compounds."""
    return compute_reach(friction, substep_count * SUBSTEP), 1 + jnp.expm1(-friction * substep_count * SUBSTEP)


def _move_between_walls(ball: Coordinates, world: World, substep_count: int) -> Coordinates:
    """Apply friction and walls for `substep_count` sub-steps, with at most one bounce per axis."""
    reach, damping = _compute_factors(world.friction, substep_count)
    later_reaches = reach - compute_reach(world.friction, SUBSTEP * np.arange(substep_count - 1, 0, -1.0))
    factors = reach, damping, later_reaches, world.restitution
    (x, vx), (y, vy) = (_move_axis(ball[axis], ball[axis + 2], HIGH[axis], *factors) for axis in range(2))
    return x, y, vx, vy


def _move_axis(
    start: Array,
    velocity: Array,
    high: float,
    reach: Array,
    damping: Array,
    later_reaches: Array,
    restitution: Scalar,
) -> tuple[Array, Array]:
    """Move along one axis. `later_reaches[i]` is the part of `reach` that falls in the last i + 1 sub-steps."""
    end = start + velocity * reach
    inside = jnp.clip(end, LOW, high)
    position = 2 * inside - end
    if len(later_reaches):
        # The mirror image covers the sub-steps after the bounce at full speed, so restitution's loss is taken back.
        overshoot, loss = (end - inside) * (1 / velocity), jnp.zeros(())  # this division need not wait for `inside`
        for later_reach in later_reaches:
            loss = jnp.where(overshoot > later_reach, (1 - restitution) * later_reach, loss)
        position = position + velocity * loss
    velocity = velocity * damping
    return position, jnp.where(inside != end, -restitution * velocity, velocity)
