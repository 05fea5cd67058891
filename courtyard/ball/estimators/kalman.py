"""The Kalman filter. The axes are independent, so it is two filters over (position, velocity)."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.distributions import sample_lattice_normals
from courtyard._internal.options import create_number_option
from courtyard._internal.rng import Stream, create_fast_stream
from courtyard.ball.physics import advance_without_contacts, apply_impulse, compute_reach
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import State, States
from courtyard.ball.world import DT, World
from courtyard.estimators.base import CallableFilter
from courtyard.protocols import Belief
from courtyard.protocols.records import BELIEF_SAMPLE_COUNT

MIN_SIGMA = 1e-5  # about ten times float32's resolution of a position


class Covariance(NamedTuple):
    """A 2 × 2 covariance. Carrying its determinant removes every subtraction, so it stays positive in float32."""

    position: Array
    cross: Array
    velocity: Array
    determinant: Array

    def predict(self, world: World, extra_variance: Scalar = 0.0) -> Covariance:
        """Advance by one step, adding the variance of the world's jolts and `extra_variance` to the velocity."""
        reach, damping = compute_reach(world.friction, DT), jnp.exp(-world.friction * DT)
        added = extra_variance + (0.0 if world.jolt is None else world.jolt**2)
        position = self.position + 2 * reach * self.cross + reach**2 * self.velocity
        cross = damping * (self.cross + reach * self.velocity)
        return Covariance(
            position, cross, damping**2 * self.velocity + added, damping**2 * self.determinant + added * position
        )

    def update(self, variance: Scalar, visible: Array) -> Covariance:
        """Condition on a reading with noise of `variance`, if it is `visible`."""
        total = self.position + variance
        kept = variance / total
        velocity = self.velocity * kept + self.determinant / total
        updated = Covariance(self.position * kept, self.cross * kept, velocity, self.determinant * kept)
        return jax.tree.map(lambda new, old: jnp.where(visible, new, old), updated, self)

    def compute_gain(self, variance: Scalar) -> Array:
        """Return the Kalman gains of position and velocity."""
        return jnp.stack([self.position, self.cross]) / (self.position + variance)

    def sample(self, stream: Stream, count: int) -> States:
        """Return `count` errors in (x, y, vx, vy)."""
        first, second = sample_lattice_normals(stream, count, 4).T.reshape(count, 2, 2).swapaxes(0, 1)
        spread = jnp.sqrt(self.position + 1e-30)
        velocity = (self.cross * first + jnp.sqrt(self.determinant) * second) / spread
        return jnp.concatenate([spread * first, velocity], axis=1)


type Gaussian = tuple[State, Covariance]


class Kalman(BallMethod, CallableFilter):
    """A Kalman filter that starts from the launcher's moments and skips missing readings. It ignores contacts.

    Attributes:
        control_noise: Process noise in m/s per step that is added in control tasks only. It lets the filter recover
            from a bounce.
    """

    control_noise: Scalar = create_number_option(0.3, 0, 10)
    reads_positions: ClassVar[bool] = True

    def init(self, reading: Readings, known: Courtyard, key: Key) -> Gaussian:
        """Condition the launcher's moments on the first reading."""
        mean, spread = known.task.launcher.get_prior()
        position, velocity = spread.reshape(2, 2) ** 2
        return _update_with_measurement(
            mean, Covariance(position, jnp.zeros(2), velocity, position * velocity), reading, known
        )

    def update(
        self, carry: Gaussian, previous_action: Action, reading: Readings, known: Courtyard, key: Key
    ) -> Gaussian:
        """Predict one step, then condition on `reading`."""
        mean = advance_without_contacts(apply_impulse(carry[0], previous_action), known.world)
        extra_variance = 0.0 if known.schedule.is_one_shot else self.control_noise**2
        return _update_with_measurement(mean, carry[1].predict(known.world, extra_variance), reading, known)

    def get_belief(self, carry: Gaussian, known: Courtyard, key: Key) -> Belief:
        """Return the mean and 192 samples."""
        mean, covariance = carry
        return Belief(mean, mean + covariance.sample(create_fast_stream(key), BELIEF_SAMPLE_COUNT))


def _update_with_measurement(mean: State, covariance: Covariance, reading: Readings, known: Courtyard) -> Gaussian:
    variance = jnp.maximum(known.sigma, MIN_SIGMA) ** 2
    innovation = jnp.where(reading.visible, reading.positions - mean[:2], 0)
    return mean + (covariance.compute_gain(variance) * innovation).ravel(), covariance.update(variance, reading.visible)


kalman = Kalman()
"""The Kalman filter with its default options."""
