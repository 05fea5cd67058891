"""The one scan behind the real world, the simulator and learned one-step models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.arrays import Key, any_in_batch
from courtyard._internal.backend import get_tuning
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard.ball.physics import MAX_MERGED_SPEED, advance, advance_substeps
from courtyard.ball.shapes import Position, State
from courtyard.ball.world import FLOOR, SUBSTEP_COUNT, World

type Transition = Callable[[Array, Array], Array]  # (state, step index) to the next state
type JoltNoise = Float[Array, "steps 2"] | None
type Packed = tuple[Array, Array]


def pack(state: State) -> Packed:
    """Return a state as a loop should carry it: each axis's position and velocity in one complex number.

    XLA's CPU backend repeats a loop body's work for each array that it carries, so two arrays are faster than four.
    """
    x, y, vx, vy = jnp.asarray(state, float)
    return jax.lax.complex(x, vx), jax.lax.complex(y, vy)


def unpack(axes: Packed) -> State:
    """Invert `pack`."""
    return jnp.stack([axes[0].real, axes[1].real, axes[0].imag, axes[1].imag])


def scan_packed(function: Callable[[State, Array], tuple[State, Any]], state: State, step_count: int) -> Any:
    """Apply `jax.lax.scan` over the step indices, with `state` packed as the carry."""

    def apply_function(carry: Packed, index: Array) -> tuple[Packed, Any]:
        state, outputs = function(unpack(carry), index)
        return pack(state), outputs

    last, outputs = jax.lax.scan(apply_function, pack(state), jnp.arange(step_count), unroll=get_tuning().unroll)
    return unpack(last), outputs


def scan_states(transition: Transition, state: State, step_count: int) -> tuple[State, Array]:
    """Return the last state, and the `step_count + 1` states from `state` on. The compiler drops an unused one."""
    last, earlier = scan_packed(lambda state, index: (transition(state, index), state), state, step_count)
    return last, jnp.concatenate([earlier, last[None]])


def sample_jolt_noise(world: World, key: Key, step_count: int) -> JoltNoise:
    """Return the standard normals of `step_count` jolts, or None in a world without jolts."""
    if world.jolt is None or not step_count:
        return None
    # Without the barrier, XLA would draw them again for every rollout that shares them.
    return jax.lax.optimization_barrier(sample_normals(create_fast_stream(key), 0, 2 * step_count).reshape(-1, 2))


def simulate_path(state: State, world: World, noise: JoltNoise, step_count: int) -> Float[Array, "steps 4"]:
    """Return the `step_count + 1` states of a coasting ball, from `state` on."""
    return scan_states(_bind_physics(advance, world, noise), state, step_count)[1]


def simulate_ending(state: State, world: World, noise: JoltNoise, step_count: int) -> Position:
    """Return the last position of `simulate_path`."""
    return scan_states(_bind_physics(advance, world, noise), state, step_count)[0][:2]


@partial(jax.custom_jvp, nondiff_argnums=(3,))
def simulate_ending_fast(state: State, world: World, noise: JoltNoise, step_count: int) -> Position:
    """Return `simulate_ending` to rounding. Without wind or posts, it merges sub-steps to halve the time."""
    if world.wind is not None or len(world.posts) or step_count < 2:
        return simulate_ending(state, world, noise, step_count)
    x, y, vx, vy = state
    jolt_bound = 0.0 if noise is None or world.jolt is None else world.jolt * jnp.abs(noise).sum(axis=0).max()
    is_slow = jnp.maximum(jnp.abs(vx), jnp.abs(vy)) + jolt_bound < MAX_MERGED_SPEED
    can_merge = (
        is_slow & (jnp.abs(x - FLOOR[0] / 2) < FLOOR[0] / 2 + 1) & (jnp.abs(y - FLOOR[1] / 2) < FLOOR[1] / 2 + 1)
    )

    # A believed state may lie up to a metre beyond a wall, so the first step is never merged. A ball that is farther
    # out, or too fast, stays in this loop to the end.
    def take_substep(index: Array, axes: Packed) -> Packed:
        step_index, substep_index = jnp.divmod(index, SUBSTEP_COUNT)
        jolt_noise = None if noise is None else noise[step_index] * (substep_index == SUBSTEP_COUNT - 1)
        moved = pack(advance_substeps(unpack(axes), world, jolt_noise, 1))
        return jax.tree.map(partial(jnp.where, can_merge & (index >= SUBSTEP_COUNT)), axes, moved)

    substep_count = SUBSTEP_COUNT * jnp.where(any_in_batch(~can_merge), step_count, 1)
    state = unpack(jax.lax.fori_loop(0, substep_count, take_substep, pack(state)))
    merged_step = _bind_physics(advance_substeps, world, None if noise is None else noise[1:])
    merged = scan_states(merged_step, state, step_count - 1)[0]
    return jnp.stack([jnp.where(can_merge, merged[axis], state[axis]) for axis in range(2)])


@simulate_ending_fast.defjvp
def _differentiate_ending(step_count: int, primals: tuple, tangents: tuple) -> Any:
    """Differentiate the plain scan, since a loop of variable length has no reverse-mode derivative."""
    return jax.jvp(partial(simulate_ending, step_count=step_count), primals, tangents)


def _bind_physics(step: Callable[..., State], world: World, noise: JoltNoise) -> Transition:
    return lambda state, index: step(state, world, None if noise is None else noise[index])
