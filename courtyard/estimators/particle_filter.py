"""A recursive particle filter, for any environment or sensor with a `log_likelihood`.

Without process noise, resampling alone would leave copies of one particle. So each resampled particle is moved by a
Gaussian kernel with a share of the cloud's covariance, and the cloud is shrunk to keep its variance (Liu and West).
A sharp likelihood is let in over several such stages, each of which keeps enough of the particles.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, Tree
from courtyard._internal.distributions import resample_indices, sample_normals
from courtyard._internal.options import create_integer_option, create_number_option
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.trees import get_rows
from courtyard.errors import InputError
from courtyard.estimators.base import CallableFilter
from courtyard.protocols import Belief, Problem

MAX_STAGE_COUNT = 12
MIN_EFFECTIVE_SAMPLE_SHARE = 0.4
KERNEL_GROWTH = 8  # further applications of the kernel, per unit of the weights' relative variance
POWER_SHARES = 0.5 ** np.arange(24)  # of the likelihood's remaining power, from which a stage takes the largest
SURPRISE_MARGIN = 1.0  # nats below the least likely of the readings that the particles themselves would cause
MIN_LOG_LIKELIHOOD = -1e30


class _Cloud(NamedTuple):
    particles: Tree
    squared_change: Array  # each coordinate's recent mean squared change in one step


class ParticleFilter(CallableFilter):
    """Follows the assumed environment's `step`, weighted by its `log_likelihood`.

    Attributes:
        particles: The number of particles, which are also the belief's samples.
        bandwidth: A kernel's standard deviation, as a share of the cloud's. Uneven weights can widen it.
    """

    particles: int = create_integer_option(256, 64, 65_536)
    bandwidth: Scalar = create_number_option(0.35, 0.01, 1)

    @property
    def width(self) -> int:
        """The memory of one episode, in simulator rollouts."""
        return 4 * self.particles

    def validate_support(self, known: Problem) -> None:
        """Refuse observations without a likelihood."""
        if not known.has_likelihood:
            raise InputError(f"particle_filter needs the observations' log_likelihood, which {known.name} lacks.")

    def init(self, reading: Tree, known: Problem, key: Key) -> Tree:
        """Draw particles with `reset`, and condition them on the first reading."""
        reset_key, key = jax.random.split(key)
        particles = jax.vmap(known.reset)(jax.random.split(reset_key, self.particles))
        return _Cloud(self._condition(particles, reading, known, key), jnp.zeros(_to_points(particles).shape[1]))

    def update(self, carry: Tree, previous_action: Action, reading: Tree, known: Problem, key: Key) -> Tree:
        """Step each particle, then condition on `reading`."""
        step_key, sensor_key, noise_key, key = jax.random.split(key, 4)
        step = jax.vmap(lambda state, key: known.step(state, previous_action, key)[0])
        particles = step(carry.particles, jax.random.split(step_key, self.particles))
        points = _to_points(particles)
        squared_change = 0.8 * carry.squared_change + 0.2 * ((points - _to_points(carry.particles)) ** 2).mean(axis=0)

        # If no particle explains the reading, as after a collision that all of them missed, the cloud widens.
        own_readings = jax.vmap(known.observe)(particles, jax.random.split(sensor_key, self.particles))
        threshold = jax.vmap(known.log_likelihood)(own_readings, particles).min() - SURPRISE_MARGIN
        is_lost = _compute_log_likelihoods(particles, reading, known).max() < threshold
        spread = is_lost * 2 * jnp.sqrt(squared_change + points.var(axis=0))
        particles = _from_points(points + spread * _sample_noise(noise_key, points), particles)
        return _Cloud(self._condition(particles, reading, known, key), squared_change)

    def get_belief(self, carry: Tree, known: Problem, key: Key) -> Belief:
        """Return the particles and their mean. An integer or a boolean takes the first particle's value."""
        mean = jax.tree.map(lambda values: values.mean(axis=0) if _is_float(values) else values[0], carry.particles)
        return Belief(mean, carry.particles)

    def _condition(self, particles: Tree, reading: Tree, known: Problem, key: Key) -> Tree:
        def run_stage(loop: tuple[Array, Array, Tree]) -> tuple[Array, Array, Tree]:
            index, remaining_power, particles = loop
            log_likelihoods, powers = (
                _compute_log_likelihoods(particles, reading, known),
                remaining_power * POWER_SHARES,
            )
            weights = jax.nn.softmax(powers[:, None] * (log_likelihoods - log_likelihoods.max()))
            is_enough = (weights**2).sum(axis=1) * MIN_EFFECTIVE_SAMPLE_SHARE * self.particles < 1
            choice = jnp.argmax(is_enough.at[-1].set(True))
            particles = self._resample(particles, weights[choice], jax.random.fold_in(key, index))
            return index + 1, remaining_power - powers[choice], particles

        first = jnp.array(0), jnp.ones(()), particles
        return jax.lax.while_loop(lambda loop: (loop[0] < MAX_STAGE_COUNT) & (loop[1] > 0), run_stage, first)[2]

    def _resample(self, particles: Tree, weights: Array, key: Key) -> Tree:
        index_key, noise_key = jax.random.split(key)
        indices = resample_indices(weights, create_fast_stream(index_key), self.particles)
        points = _to_points(particles)
        mean = points[0] + weights @ (points - points[0])  # a tight cloud would lose its spread to rounding
        scale = jnp.sqrt(weights @ (points - mean) ** 2)
        offsets = (points - mean) / jnp.where(scale > 0, scale, 1)
        kernel = _factorise(offsets.T * weights @ offsets)
        # Uneven weights leave many copies, which a narrow kernel would keep in clumps.
        kept_share = (1 - self.bandwidth**2) ** (1 + KERNEL_GROWTH * jnp.var(self.particles * weights))
        noise = _sample_noise(noise_key, points) @ kernel.T
        offsets = jnp.sqrt(kept_share) * offsets[indices] + jnp.sqrt(1 - kept_share) * noise
        # Remove the sampling error from the first two moments, where it would accumulate from step to step.
        offsets -= offsets.mean(axis=0)
        factor = _factorise(offsets.T @ offsets / self.particles)
        offsets = offsets @ jax.lax.linalg.triangular_solve(factor, kernel, lower=True).T
        return _from_points(mean + scale * offsets / offsets.std(axis=0), get_rows(particles, indices))


def _factorise(correlation: Array) -> Array:
    return jnp.linalg.cholesky(correlation + 1e-4 * jnp.eye(len(correlation)))


def _compute_log_likelihoods(particles: Tree, reading: Tree, known: Problem) -> Array:
    values = jax.vmap(known.log_likelihood, (None, 0))(reading, particles)
    return jnp.where(values > MIN_LOG_LIKELIHOOD, values, MIN_LOG_LIKELIHOOD)


def _sample_noise(key: Key, points: Array) -> Array:
    return sample_normals(create_fast_stream(key), 0, points.size).reshape(points.shape)


def _is_float(values: Array) -> bool:
    return jnp.issubdtype(values.dtype, jnp.floating)


def _to_points(particles: Tree) -> Array:
    """Return the particles' floats as one row each."""
    leaves = jax.tree.leaves(particles)
    columns = (leaf.reshape(len(leaf), -1) for leaf in leaves if _is_float(leaf))
    return jnp.hstack([jnp.zeros((len(leaves[0]), 0)), *columns])


def _from_points(points: Array, particles: Tree) -> Tree:
    """Return `particles` with the floats of `points`."""
    sizes = [leaf[0].size for leaf in jax.tree.leaves(particles) if _is_float(leaf)]
    columns = iter(jnp.split(points, np.cumsum(sizes)[:-1], axis=1))
    return jax.tree.map(
        lambda leaf: next(columns).reshape(leaf.shape).astype(leaf.dtype) if _is_float(leaf) else leaf, particles
    )
