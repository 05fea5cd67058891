"""Adaptive importance sampling over three standard normals, for a likelihood of any sharpness.

A bootstrap filter collapses when σ is small, since no particle from the prior lands near the readings. Here the
likelihood is tempered. Each round draws Gaussian clouds of particles, raises the likelihood's power as far
as leaves enough of them some weight, and refits each cloud to its share of that weight.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.distributions import sample_lattice_normals
from courtyard._internal.rng import Stream

MAX_ROUNDS = 20
POWER_STEPS = (1, 2, 4, 8, 16, 64)
MIN_EFFECTIVE_SAMPLE_SHARE = 0.1
PROPOSAL_INFLATION = 1.4  # a proposal must be wider than its target


class _Clouds(NamedTuple):
    centres: Float[Array, "clouds 3"]
    scales: Float[Array, "clouds 3 3"]  # Cholesky factors


class _Round(NamedTuple):
    round_index: Array
    power: Array  # of the likelihood that `clouds` were fitted to
    clouds: _Clouds
    outputs: Any
    log_weights: Array
    converged: Array


def sample_posterior(
    evaluate: Callable[[Array], tuple[Any, Array]], stream: Stream, clouds: int, particles: int, first_power: Array
) -> tuple[Any, Array]:
    """Return each particle's output and weight. `evaluate` gives a point's output and negative log likelihood."""
    noise = sample_lattice_normals(stream, clouds * particles, 3).reshape(3, clouds, particles)
    evaluate_all = jax.jit(jax.vmap(evaluate, 1))  # so that it is traced once for both calls below

    def refine(last: _Round) -> _Round:
        centres, scales = last.clouds
        points = (centres.T[..., None] + sum(scales[..., i].T[..., None] * noise[i] for i in range(3))).reshape(3, -1)
        outputs, negative_log_likelihood = evaluate_all(points)
        negative_log_likelihood = negative_log_likelihood - negative_log_likelihood.min()
        densities = jax.vmap(_compute_log_density, (0, 0, None))(centres, scales, points)
        mixture = densities[0] if clouds == 1 else jax.nn.logsumexp(densities, axis=0)
        prior_over_proposal = -sum(points**2) / 2 - mixture
        power = _select_next_power(last.power, prior_over_proposal, negative_log_likelihood)
        shares = jax.nn.softmax(prior_over_proposal - power * negative_log_likelihood + densities - mixture)
        refitted = jax.vmap(_refit_cloud, (None, 0, 0))(points, shares, scales)
        converged = (last.power == 1) | (last.round_index + 1 == MAX_ROUNDS)
        return _Round(
            last.round_index + 1, power, refitted, outputs, prior_over_proposal - negative_log_likelihood, converged
        )

    separation = 0.0 if clouds == 1 else 0.7
    prior = _Clouds(
        separation * noise[:, 0, :clouds].T, jnp.tile((1 - separation**2) ** 0.5 * jnp.eye(3), (clouds, 1, 1))
    )
    outputs, log_weights = jax.tree.map(jnp.zeros_like, jax.eval_shape(evaluate_all, noise.reshape(3, -1)))
    first = _Round(jnp.array(0), first_power, prior, outputs, log_weights, jnp.array(False))
    final = jax.lax.while_loop(lambda last: ~last.converged, refine, first)
    return final.outputs, jax.nn.softmax(final.log_weights)


def _compute_log_density(centre: Array, scale: Array, points: Array) -> Array:
    whitened: list[Array] = []
    for i in range(3):
        whitened.append((points[i] - centre[i] - sum(scale[i, j] * whitened[j] for j in range(i))) * (1 / scale[i, i]))
    return -sum(value**2 for value in whitened) / 2 - jnp.log(scale[0, 0] * scale[1, 1] * scale[2, 2])


def _select_next_power(power: Array, log_weights: Array, negative_log_likelihood: Array) -> Array:
    options = jnp.minimum(power * jnp.array(POWER_STEPS), 1)
    weights = jnp.exp(log_weights - log_weights.max() - options[:, None] * negative_log_likelihood)
    is_enough = weights.sum(axis=1) ** 2 > MIN_EFFECTIVE_SAMPLE_SHARE * len(negative_log_likelihood) * (weights**2).sum(
        axis=1
    )
    return jnp.max(jnp.where(is_enough, options, jnp.minimum(1.5 * power, 1)))


def _refit_cloud(points: Array, weights: Array, last_scale: Array) -> _Clouds:
    centre = (points * weights).sum(axis=1)
    offsets = points - centre[:, None]
    # When few particles carry the weight, a share of the previous covariance keeps the new one full rank.
    regulariser = 0.1 * (weights**2).sum() * (last_scale[:, None] * last_scale).sum(axis=2)
    covariance = (offsets * weights) @ offsets.T + regulariser
    return _Clouds(
        centre, PROPOSAL_INFLATION * jnp.linalg.cholesky(covariance * (1 + 1e-5 * jnp.eye(3)) + 1e-14 * jnp.eye(3))
    )
