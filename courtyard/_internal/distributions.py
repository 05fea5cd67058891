"""Distributions on top of the random streams."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from courtyard._internal.arrays import Scalar
from courtyard._internal.rng import Stream

# Among square roots of small numbers, these strides leave runs of 64 to 192 points the least discrepancy.
_LATTICE_STRIDES = np.array([(5**0.5 - 1) / 2, 19**0.5, 30**0.5, 2**0.5])


def sample_normals(stream: Stream, start: ArrayLike, count: int) -> Float[Array, " count"]:
    """Return Box-Muller normals, each from two consecutive uniforms, from position `start` on."""
    first = start + 2 * jnp.arange(count)
    radius = jnp.sqrt(-2 * jnp.log(jnp.maximum(stream.uniform(first), 2.0**-33)))
    return radius * cos_turns(stream.uniform(first + 1))


def sample_disc(stream: Stream, start: ArrayLike, count: int, radius: Scalar) -> Float[Array, "count 2"]:
    """Return points uniform on a disc, each from two consecutive uniforms: angle, then norm."""
    first = start + 2 * jnp.arange(count)
    turns, norm = stream.uniform(first), radius * jnp.sqrt(stream.uniform(first + 1))
    return jnp.stack([norm * cos_turns(turns), norm * cos_turns(turns - 0.25)], axis=-1)


def sample_lattice_uniforms(stream: Stream, count: int, dimensions: int) -> Float[Array, "dimensions count"]:
    """Return randomly shifted low-discrepancy points: each is uniform, and any slice covers the cube evenly."""
    points = np.outer(_LATTICE_STRIDES[:dimensions], np.arange(count)) % 1
    shifted = points + stream.uniform(jnp.arange(dimensions))[:, None]
    return shifted - jnp.floor(shifted)


def sample_lattice_normals(stream: Stream, count: int, dimensions: int) -> Float[Array, "dimensions count"]:
    """Return `sample_lattice_uniforms` mapped through the normal quantile function."""
    centred = 2 * sample_lattice_uniforms(stream, count, dimensions) - 1
    # The barrier keeps XLA from fusing this into a transposed consumer, where it would not be vectorised.
    return jax.lax.optimization_barrier(2**0.5 * jax.lax.erf_inv(centred * (1 - 1e-6)))


def resample_indices(weights: Array, stream: Stream, count: int) -> Array:
    """Return `count` indices drawn in proportion to `weights`, in no particular order."""
    cumulative = jax.lax.scan(lambda total, weight: (total + weight,) * 2, jnp.zeros(()), weights)[1]
    return jnp.searchsorted(cumulative, cumulative[-1] * sample_lattice_uniforms(stream, count, 1)[0], side="right")


@jax.jit  # traced once per shape
def cos_turns(turns: Array) -> Array:
    """Return cos(2π·turns) to float32 rounding. XLA's own cosine is not vectorised on a CPU."""
    angle = 2 * jnp.pi * (0.25 - jnp.abs(turns - jnp.round(turns)))  # within ±π/2, and its sine is the result
    series = jnp.ones_like(angle)
    for order in range(13, 1, -2):
        series = 1 - series * angle**2 * (1 / (order * (order - 1)))
    return angle * series
