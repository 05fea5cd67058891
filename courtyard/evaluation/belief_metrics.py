"""How a belief compares with the true state."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Tree
from courtyard._internal.trees import flatten
from courtyard.decision.observer import Observer
from courtyard.protocols import Belief, Problem

RESOLUTION = 1e-5  # states closer than this are equal but for rounding


def measure_belief(observer: Observer, belief: Belief, state: Tree, problem: Problem) -> dict[str, Array | None]:
    """Return `coverage` and the problem's own errors. A latent belief is compared by its decoded positions, if any."""
    if (decoded := observer.decode(belief, problem)) is None:
        return {"coverage": None} | problem.measure_error(None, state)
    truth = state if problem.state_layout.matches(decoded.mean) else problem.get_position(state)
    is_covered = is_in_95_region(jax.vmap(flatten)(decoded.samples), flatten(truth))
    return {"coverage": is_covered} | problem.measure_error(decoded.mean, state)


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
