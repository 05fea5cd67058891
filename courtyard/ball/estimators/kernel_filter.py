"""The particle filter for the position sensor, whose Gaussian noise lets each kernel take a reading in closed form.

A reading weighs each kernel and moves it by a Kalman gain, so one stage is enough however precise the sensor is.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key
from courtyard._internal.distributions import resample_indices, sample_lattice_uniforms, sample_normals
from courtyard._internal.rng import Mulberry, create_fast_stream
from courtyard.ball.estimators.particle import MIN_SIGMA, compute_curtain_violation
from courtyard.ball.problem import Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import States
from courtyard.estimators.particle_filter import ParticleFilter
from courtyard.protocols import Belief

OUTLIER_THRESHOLD = 20.0  # a squared Mahalanobis distance that one reading in 22,000 exceeds by chance
RECOVERY_COVARIANCE = np.kron([[2.0, 3.0], [3.0, 18.0]], np.eye(2))  # of the state, per m² of unexplained error
EDGE_SOFTNESS = 0.7  # the width of the curtain's edge, in a kernel's standard deviations


class KernelFilter(ParticleFilter):
    """Follows the assumed world's `step` through walls and posts, and takes "not seen" as evidence.

    A particle also holds its own values of the constants that are drawn for each episode.
    """

    def init(self, reading: Readings, known: Any, key: Key) -> States:
        """Draw particles from the launcher, and condition them on the first reading."""
        stream = create_fast_stream(key)
        particles = jax.vmap(known.task.launcher.compute_state, 1)(sample_lattice_uniforms(stream, self.particles, 4))
        constants = jax.vmap(known.randomize.sample)(jax.random.split(key, self.particles))
        particles = jax.vmap(known.randomize.append_constants)(particles, constants)
        return self._update_with_measurement(particles, reading, known, stream.skip(4))

    def update(self, carry: States, previous_action: Action, reading: Readings, known: Any, key: Key) -> States:
        """Step each particle, then condition on `reading`."""
        stream = create_fast_stream(key)
        jolt_noise = sample_normals(stream, 0, 2 * self.particles).reshape(-1, 2)
        move = jax.vmap(lambda state, noise: known.advance(state, previous_action, noise))
        return self._update_with_measurement(move(carry, jolt_noise), reading, known, stream.skip(4 * self.particles))

    def get_belief(self, carry: States, known: Any, key: Key) -> Belief:
        """Return the particles and their mean."""
        return Belief(carry.mean(axis=0), carry)

    def _update_with_measurement(
        self, particles: States, reading: Readings, known: Courtyard, stream: Mulberry
    ) -> States:
        mean, covariance = _compute_moments(particles, jnp.full(self.particles, 1 / self.particles))
        centres, kernel = mean + jnp.sqrt(1 - self.bandwidth**2) * (particles - mean), self.bandwidth**2 * covariance
        size, sigma = len(mean), jnp.maximum(known.sigma, MIN_SIGMA)
        innovations = jnp.where(reading.visible, reading.positions - centres[:, :2], 0)
        violations = compute_curtain_violation(centres[:, 0], reading.visible, known.world)

        # If no particle explains the reading, as after a bounce that all of them missed, the kernels widen.
        distances = _compute_squared_distances(innovations, kernel[:2, :2] + sigma**2 * jnp.eye(2))
        excess = jnp.maximum(1 - OUTLIER_THRESHOLD / jnp.maximum(distances.min(), 1), 0)
        unexplained = excess * (innovations[jnp.argmin(distances)] ** 2).sum() + violations.min() ** 2
        kernel = kernel + unexplained * np.pad(RECOVERY_COVARIANCE, (0, size - 4))

        predicted = kernel[:2, :2] + sigma**2 * jnp.eye(2)
        gain = reading.visible * kernel[:, :2] @ _invert(predicted)
        edge_variance = EDGE_SOFTNESS**2 * kernel[0, 0] + MIN_SIGMA**2
        weights = jax.nn.softmax(
            -(_compute_squared_distances(innovations, predicted) + violations**2 / edge_variance) / 2
        )
        centres = centres + innovations @ gain.T
        # A square root of each kernel's new covariance, in Joseph's form, which stays positive in float32.
        scale = jnp.hstack([(jnp.eye(size) - gain @ jnp.eye(2, size)) @ _factorise(kernel), sigma * gain])
        noise = sample_normals(stream, 1, (size + 2) * self.particles).reshape(self.particles, -1)
        samples = centres[resample_indices(weights, stream, self.particles)] + noise @ scale.T
        mean, covariance = _compute_moments(centres, weights)
        return _match_moments(samples, mean, covariance + scale @ scale.T)


def _compute_moments(points: States, weights: Array) -> tuple[Array, Array]:
    mean = points[0] + weights @ (points - points[0])  # a tight cloud would lose its spread to rounding
    return mean, (points - mean).T * weights @ (points - mean)


def _factorise(covariance: Array) -> Array:
    identity = jnp.eye(len(covariance))
    return jnp.linalg.cholesky(covariance * (1 + 1e-5 * identity) + 1e-12 * identity)


def _match_moments(samples: States, mean: Array, covariance: Array) -> States:
    """Remove the sampling error from the first two moments, where it would accumulate from step to step."""
    sample_mean, sample_covariance = _compute_moments(samples, jnp.full(len(samples), 1 / len(samples)))
    transform = jax.lax.linalg.triangular_solve(_factorise(sample_covariance), _factorise(covariance), lower=True)
    return mean + (samples - sample_mean) @ transform.T


def _invert(matrix: Array) -> Array:
    (a, b), (c, d) = matrix
    return jnp.array([[d, -b], [-c, a]]) / (a * d - b * c)


def _compute_squared_distances(innovations: Array, covariance: Array) -> Array:
    return (innovations @ _invert(covariance) * innovations).sum(axis=1)
