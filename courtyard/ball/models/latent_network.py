"""The networks of the latent model, and the extended Kalman filter that infers their state."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import Position
from courtyard.ball.world import FLOOR

type LatentState = Float[Array, " size"]

POSITION_SCALE = 2.0  # metres per latent unit
STATE_LIMIT = 100.0  # keeps long rollouts of unstable dynamics finite
# These three keep covariances positive definite in float32, even with a noiseless sensor.
MIN_PROCESS_VARIANCE, MIN_SAMPLING_VARIANCE, MIN_READING_VARIANCE = 1e-8, 1e-6, 1e-4
# Adam moves each parameter by about the learning rate per update. These gains set what that means for the model.
DRIFT_GAIN = 0.1
LOG_SCALE_GAIN = 3.0
INITIAL_LOG_PROCESS_NOISE = -7.0  # more would let noise explain the bounces before the networks learn them


class Gaussian(NamedTuple):
    """A normal distribution over latent states."""

    mean: Float[Array, " size"]
    covariance: Float[Array, "size size"]

    def sample(self, key: Key, count: int) -> Float[Array, "count size"]:
        """Return `count` independent samples."""
        jitter = jnp.diag(1e-4 * jnp.diag(self.covariance) + MIN_SAMPLING_VARIANCE)
        factor = jnp.linalg.cholesky(self.covariance + jitter)
        normals = sample_normals(create_fast_stream(key), 0, count * len(self.mean))
        return self.mean + normals.reshape(count, -1) @ factor.T


class LatentNetwork(eqx.Module):
    """A Gaussian state-space model whose initial distribution, transition and decoder are all learned.

    Args:
        latent_size: The size of the state.
        transition_hidden: The number of ReLU units in the transition.
        decoder_hidden: The number of ReLU units in the decoder.
        key: A random key for the initial weights.
    """

    initial_mean: Array
    initial_factor: Array  # a square root of the initial covariance
    drift: Array
    drift_bias: Array
    action_gain: Array
    transition_input: Array
    transition_bias: Array
    transition_output: Array
    noise_output: Array
    noise_bias: Array
    decoder_input: Array
    decoder_bias: Array
    decoder_output: Array
    log_decoder_error: Array  # of the decoder's own error, which adds to the sensor's noise

    def __init__(self, latent_size: int, transition_hidden: int, decoder_hidden: int, key: Key) -> None:
        keys = iter(jax.random.split(key, 6))

        def draw_normals(*shape: int) -> Array:
            return jax.random.normal(next(keys), shape)

        self.initial_mean, self.initial_factor = jnp.zeros(latent_size), 0.3 * jnp.eye(latent_size)
        self.drift, self.drift_bias = 0.1 * draw_normals(latent_size, latent_size), jnp.zeros(latent_size)
        self.action_gain = 0.1 * draw_normals(latent_size, 2)
        self.transition_input = draw_normals(transition_hidden, latent_size + 2) / latent_size**0.5
        self.transition_bias = 0.5 * draw_normals(transition_hidden) - 0.5
        self.transition_output = jnp.zeros((latent_size, transition_hidden))
        self.noise_output, self.noise_bias = jnp.zeros((latent_size, transition_hidden)), jnp.zeros(latent_size)
        self.decoder_input = draw_normals(decoder_hidden, 2) / 2**0.5
        self.decoder_bias = jax.random.uniform(next(keys), (decoder_hidden,), minval=-2.5, maxval=0)
        self.decoder_output, self.log_decoder_error = jnp.zeros((2, decoder_hidden)), jnp.zeros(())

    def transition(self, state: LatentState, action: Action) -> tuple[LatentState, LatentState]:
        """Return the mean and the standard deviation of the state one step after `action`."""
        hidden = jax.nn.relu(self.transition_input @ jnp.concatenate([state, action]) + self.transition_bias)
        change = self.drift @ state + self.drift_bias + self.transition_output @ hidden
        mean = state + DRIFT_GAIN * change + self.action_gain @ action
        log_noise = INITIAL_LOG_PROCESS_NOISE + LOG_SCALE_GAIN * self.noise_bias + self.noise_output @ hidden
        return jnp.clip(mean, -STATE_LIMIT, STATE_LIMIT), jnp.exp(jnp.minimum(log_noise, 0))

    def decode(self, state: LatentState) -> Position:
        """Return the position in metres: a learned warp of the state's first two coordinates."""
        hidden = jax.nn.relu(self.decoder_input @ state[:2] + self.decoder_bias)
        return np.array(FLOOR) / 2 + POSITION_SCALE * (state[:2] + self.decoder_output @ hidden)

    def get_reading_variance(self, sigma: Scalar) -> Array:
        """Return the variance in m² of a reading around the decoded position."""
        return sigma**2 + jnp.exp(2 * LOG_SCALE_GAIN * self.log_decoder_error) + MIN_READING_VARIANCE

    def get_prior(self) -> Gaussian:
        """Return the distribution of the state at the launch."""
        return Gaussian(self.initial_mean, self.initial_factor @ self.initial_factor.T)

    def predict(self, belief: Gaussian, action: Action) -> Gaussian:
        """Return `belief` one step after `action`."""
        mean, noise = self.transition(belief.mean, action)
        jacobian = jax.jacfwd(lambda state: self.transition(state, action)[0])(belief.mean)
        covariance = _multiply(_multiply(jacobian, belief.covariance), jacobian.T)
        return Gaussian(mean, covariance + jnp.diag(noise**2 + MIN_PROCESS_VARIANCE))

    def correct(self, belief: Gaussian, reading: Readings, sigma: Scalar) -> tuple[Gaussian, Array]:
        """Return `belief` given one reading, and the reading's Student-t negative log-likelihood (0 if hidden)."""
        jacobian = jax.jacfwd(self.decode)(belief.mean)
        cross = _multiply(jacobian, belief.covariance)
        covariance = _multiply(cross, jacobian.T) + self.get_reading_variance(sigma) * jnp.eye(2)
        determinant = covariance[0, 0] * covariance[1, 1] - covariance[0, 1] * covariance[1, 0]
        precision = covariance[::-1, ::-1] * np.array([[1, -1], [-1, 1]]) / determinant
        innovation = jnp.where(reading.visible, reading.positions - self.decode(belief.mean), 0)[None]
        gain = _multiply(precision, cross) * reading.visible
        posterior = belief.covariance - _multiply(cross.T, gain)
        distance = (innovation * precision * innovation.T).sum()
        loss = jnp.log(determinant) / 2 + 3 * jnp.log1p(distance / 4)  # four degrees of freedom
        corrected = Gaussian(belief.mean + _multiply(innovation, gain)[0], (posterior + posterior.T) / 2)
        return corrected, loss * reading.visible


def _multiply(left: Array, right: Array) -> Array:
    """Return `left @ right`. Under `vmap`, XLA fuses this form, while it runs tiny matrix products one by one."""
    return (left[:, :, None] * right[None]).sum(axis=1)
