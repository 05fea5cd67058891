"""Shape checks on what a component returns."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from courtyard.errors import InputError

CONTRACTS = {
    "estimator": "(readings, known, key) -> a state of shape (4,), or Belief(mean (4,), samples (n, 4))",
    "model": "(state, nudge, known, key) -> an ending of shape (2,), or several of shape (n, 2)",
    "one-step model": "sample_next(state, action, known, key) or step(state, known) -> a state of the same shape",
    "score": "(endings, task) or compute_cost(trajectories, task) -> one cost, of shape ()",
    "planner": "(search) -> Trace(nudges, shaped like search.candidates, costs (K,)), with every nudge inside the disc",
    "policy": "select_action(belief, known, key) -> an action of shape (2,)",
}


def create_contract_error(kind: str, returned: str) -> InputError:
    """Return the error for a component of `kind` that returned what `returned` describes."""
    return InputError(f"The {kind} returned {returned}. The {kind} contract is {CONTRACTS[kind]}.")


def require_shape(kind: str, value: Any, *allowed_shapes: tuple[int | None, ...]) -> Array:
    """Return `value` as a float array if it has one of `allowed_shapes`, where None is any size above zero."""
    if not hasattr(value, "shape"):
        raise create_contract_error(kind, f"a {type(value).__name__}, not an array")
    for shape in allowed_shapes:
        if len(shape) == value.ndim and all(
            size == expected or (expected is None and size > 0)
            for size, expected in zip(value.shape, shape, strict=True)
        ):
            return jnp.asarray(value, float)
    raise create_contract_error(kind, f"shape {value.shape}")
