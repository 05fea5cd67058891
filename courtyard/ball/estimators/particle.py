"""Weighted particles over the launcher's three draws, each rolled through the assumed world's own `step`."""

import math
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key, Scalar
from courtyard._internal.distributions import resample_indices
from courtyard._internal.options import create_integer_option
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import has_tracer
from courtyard.ball.estimators.kalman import Covariance
from courtyard.ball.estimators.tempering import sample_posterior
from courtyard.ball.physics import advance
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.rollout import Packed, pack, unpack
from courtyard.ball.sensor import Readings, compute_curtain_depth
from courtyard.ball.shapes import State
from courtyard.ball.world import DT, World
from courtyard.errors import InputError
from courtyard.protocols import Belief
from courtyard.protocols.records import BELIEF_SAMPLE_COUNT

MIN_SIGMA = 2e-4  # finer readings would move the ending by under a millimetre, at the price of more rounds
# Metres rolled before the nudge. On a longer path, bounces make more modes than the clouds can find.
MAX_PATH_LENGTH, MAX_PATH_LENGTH_AMONG_POSTS = 30, 7


class Particle(BallMethod, eqx.Module):
    """The posterior under the launcher's real distribution, with "not seen" as evidence. For the nudge task.

    Attributes:
        particles: The number of particles per cloud.
        clouds: The number of Gaussian proposals. By default 1, or 8 among posts, which split the posterior.
    """

    particles: int = create_integer_option(192, 64, 4096)
    clouds: int | None = create_integer_option(None, 1, 16, optional=True)
    reads_positions: ClassVar[bool] = True

    @property
    def width(self) -> int:
        """The memory of one launch in simulator rollouts. Each particle has a density under every cloud."""
        clouds = self.clouds or 1
        return self.particles * clouds * (clouds + 3) // 2

    def validate_support(self, known: Courtyard) -> None:
        """Refuse a task in which the posterior could be wrong."""
        super().validate_support(known)
        if has_tracer(known) or not known.schedule.is_one_shot:
            return
        advice, launcher = (
            "Use ParticleFilter (estimator=particle_filter), which has no such limit.",
            known.task.launcher,
        )
        if launcher.x[0] != launcher.x[1]:
            raise InputError(f"Particle needs a launcher whose x is fixed, not {list(launcher.x)}. {advice}")
        seconds, friction = DT * known.task.nudge_step, max(float(known.world.friction), 1e-6)
        reach = -math.expm1(-friction * seconds) / friction
        length = launcher.speed[1] * reach + math.hypot(*known.world.wind or ()) * (seconds - reach) / friction
        if length > (limit := MAX_PATH_LENGTH_AMONG_POSTS if known.world.posts else MAX_PATH_LENGTH):
            raise InputError(
                f"With nudge_step={known.task.nudge_step}, the ball can roll {length:.3g} m before the nudge, above "
                f"Particle's limit of {limit} m. {advice}"
            )

    def __call__(self, readings: Readings, known: Courtyard, key: Key) -> Belief:
        """Return the weighted mean, and 192 resampled particles."""
        stream, sigma = create_fast_stream(key), jnp.maximum(known.sigma, MIN_SIGMA)
        jolts = _compute_jolt_covariances(readings.visible, known.world, sigma)

        def evaluate_particle(normals: Array) -> tuple[Packed, Array]:
            start = known.task.launcher.compute_state([*(1 + jax.lax.erf(normals / 2**0.5)) / 2, 0.5])
            return _follow_readings(start, readings, known.world, sigma, jolts)

        clouds = self.clouds or (8 if known.world.posts else 1)
        first_power = jnp.minimum(sigma, 0.1) ** 2 / 8  # as if the readings were metres off
        packed, weights = sample_posterior(evaluate_particle, stream.skip(5), clouds, self.particles, first_power)
        states = jax.vmap(unpack, out_axes=1)(packed)
        samples = states[:, resample_indices(weights, stream, BELIEF_SAMPLE_COUNT)].T
        if jolts is not None:
            at_nudge = jax.tree.map(lambda history: history[-1], jolts).update(sigma**2, readings.visible[-1])
            samples = samples + at_nudge.sample(stream.skip(1), BELIEF_SAMPLE_COUNT)
        return Belief((weights * states).sum(axis=1), samples)


def compute_curtain_violation(x: Array, visible: Array, world: World) -> Array:
    """Return how far `x` lies on the wrong side of the curtain's edge, given whether the ball was seen."""
    depth = compute_curtain_depth(x, world)
    return jnp.maximum(jnp.where(visible, depth, -depth), 0)


def _follow_readings(
    start: State, readings: Readings, world: World, sigma: Scalar, jolts: Covariance | None
) -> tuple[Packed, Array]:
    """Return a particle's state at the nudge, and its negative log likelihood.

    Jolts are integrated out, not sampled: a Kalman gain pulls the particle towards each reading.
    """

    def update_with_measurement(state: State, inputs: tuple[Readings, Covariance | None]) -> tuple[State, Array]:
        reading, covariance = inputs
        dx, dy = (jnp.where(reading.visible, reading.positions[axis] - state[axis], 0) for axis in range(2))
        violation = compute_curtain_violation(state[0], reading.visible, world)
        drift = 0.0 if covariance is None else covariance.position
        edge_width = 0.05 * jnp.minimum(sigma, 0.2)  # a slightly soft curtain gives stray particles a gradient
        squared_error = (dx**2 + dy**2) / (sigma**2 + drift) + violation**2 / (edge_width**2 + drift)
        if covariance is not None:
            position_gain, velocity_gain = covariance.compute_gain(sigma**2)
            state = state + jnp.stack([position_gain * dx, position_gain * dy, velocity_gain * dx, velocity_gain * dy])
        return state, squared_error / 2

    def take_step(carry: tuple[Packed, Array], inputs: tuple[Readings, Covariance | None]) -> tuple[tuple, None]:
        state, negative_log_likelihood = update_with_measurement(unpack(carry[0]), inputs)
        return (pack(advance(state, world)), carry[1] + negative_log_likelihood), None

    earlier = jax.tree.map(lambda history: history[:-1], (readings, jolts))
    (packed, total), _ = jax.lax.scan(take_step, (pack(start), jnp.zeros(())), earlier)
    state, last_term = update_with_measurement(
        unpack(packed), jax.tree.map(lambda history: history[-1], (readings, jolts))
    )
    return pack(state), total + last_term


def _compute_jolt_covariances(visible: Array, world: World, sigma: Scalar) -> Covariance | None:
    """Return how far jolts may have moved a ball whose launch is known, just before each reading."""
    if world.jolt is None:
        return None
    exact = Covariance(*jnp.zeros(4))
    return jax.lax.scan(lambda prior, seen: (prior.update(sigma**2, seen).predict(world), prior), exact, visible)[1]
