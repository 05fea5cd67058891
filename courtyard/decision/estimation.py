"""From readings to a belief. This is the only place where the truth becomes what an agent sees."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard.ball.launch import Launch
from courtyard.ball.sensor import Readings, read_sensor
from courtyard.ball.world import World
from courtyard.errors import InputError
from courtyard.protocols import Belief, Filter, Known, Privileged
from courtyard.protocols.checks import require_shape

RESOLUTION = 1e-5  # states closer than this are equal but for rounding


class BeliefError(NamedTuple):
    """How a belief compares with the true state."""

    covered: Array  # whether the truth lies in the belief's 95 % region
    position_error: Array  # of the mean, in metres
    velocity_error: Array  # of the mean, in m/s; infinite for a latent state, which has no velocity


def is_filter(estimator: Any) -> bool:
    """Return whether `estimator` follows the `Filter` protocol."""
    return hasattr(estimator, "get_belief")


def is_latent(component: Any) -> bool:
    """Return whether the states of an estimator or model are vectors other than (x, y, vx, vy)."""
    return hasattr(component, "decode_position")


def estimate_belief(estimator: Any, launch: Launch, world: World, known: Known, key: Key) -> Belief:
    """Return the belief at the nudge."""
    if isinstance(estimator, Privileged):
        return validate_belief(estimator, estimator.estimate(launch, known))
    readings = read_sensor(launch.path, launch.noise, known.sigma, world)
    if is_filter(estimator):
        return validate_belief(estimator, run_filter(estimator, readings, known, key))
    return validate_belief(estimator, estimator(readings, known, key))


def run_filter(estimator: Filter, readings: Readings, known: Known, key: Key, actions: Array | None = None) -> Any:
    """Return a filter's belief after `readings`. `actions` lie between them, and are zero by default."""
    keys = jax.random.split(key, len(readings.visible))
    actions = jnp.zeros((len(keys) - 1, 2)) if actions is None else actions

    def update(carry: Any, inputs: tuple[Array, Readings, Key]) -> tuple[Any, None]:
        return estimator.update(carry, inputs[0], inputs[1], known, inputs[2]), None

    carry = estimator.init(jax.tree.map(lambda values: values[0], readings), known, keys[0])
    carry, _ = jax.lax.scan(update, carry, (actions, jax.tree.map(lambda values: values[1:], readings), keys[1:]))
    return estimator.get_belief(carry, known, key)


def validate_belief(estimator: Any, belief: Any) -> Belief:
    """Return what `estimator` returned as a `Belief`. A single state is a belief with one sample."""
    size = None if is_latent(estimator) else 4
    mean = require_shape("estimator", belief.mean if isinstance(belief, Belief) else belief, (size,))
    samples = (
        require_shape("estimator", belief.samples, (None, len(mean))) if isinstance(belief, Belief) else mean[None]
    )
    return Belief(mean, samples)


def select_planning_states(score: Any, belief: Belief) -> Array:
    """Return the belief's first `score.samples` samples, or its mean if the score asks for none."""
    count, available = getattr(score, "samples", 0), len(belief.samples)
    if 1 < available < count:
        raise InputError(f"The score has samples={count}, but the estimator's belief has only {available} samples.")
    return belief.samples[:count] if count else belief.mean[None]


def decode_belief(estimator: Any, belief: Belief) -> Belief:
    """Return a latent belief as a belief over positions, and any other unchanged."""
    if not is_latent(estimator):
        return belief
    return Belief(estimator.decode_position(belief.mean), jax.vmap(estimator.decode_position)(belief.samples))


def measure_belief(estimator: Any, belief: Belief, true_state: Array) -> BeliefError:
    """Compare `belief` with the truth. A latent belief is compared by its decoded positions."""
    belief = decode_belief(estimator, belief)
    true_state = true_state[: len(belief.mean)]
    error = belief.mean - true_state
    velocity_error = jnp.hypot(*error[2:]) if len(error) == 4 else jnp.array(jnp.inf)
    return BeliefError(is_in_95_region(belief.samples, true_state), jnp.hypot(*error[:2]), velocity_error)


def is_in_95_region(samples: Array, truth: Array) -> Array:
    """Return whether `truth` lies in the ellipsoid that holds 95 % of `samples`. One sample must equal it."""
    if len(samples) == 1:
        return jnp.abs(truth - samples[0]).max() < RESOLUTION
    # The truth joins the samples in shaping the ellipsoid, so that it is ranked on equal terms.
    points, identity = jnp.concatenate([samples, truth[None]]).T, jnp.eye(len(truth))
    offsets = points - points.mean(axis=1, keepdims=True)
    covariance = offsets @ offsets.T / offsets.shape[1]
    covariance = covariance * (1 + 1e-5 * identity) + RESOLUTION**2 * identity
    factor = jax.lax.linalg.cholesky(covariance, symmetrize_input=False)
    whitening = jax.lax.linalg.triangular_solve(factor, identity, left_side=True, lower=True)
    distances = ((whitening @ offsets) ** 2).sum(axis=0)
    return jnp.isfinite(distances[-1]) & ((distances < distances[-1]).mean() < 0.95)
