"""Checks on what a component returns."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Tree
from courtyard._internal.trees import Layout
from courtyard.errors import InputError

CONTRACTS = {
    "estimator": "a state, or Belief(mean, samples), whose samples have a further first axis",
    "model": "(state, nudge, known, key) -> an ending of shape (2,), or several of shape (n, 2)",
    "one-step model": "sample_next(state, action, known, key) or step(state, known) -> a state of the same shape",
    "reward model": "predict_reward, predict_termination or predict_value -> one number, of shape ()",
    "score": "(endings, task) or compute_cost(trajectories, task) -> one cost, of shape ()",
    "planner": "(search) -> Trace(nudges, shaped like search.candidates, costs (K,)), with only allowed actions",
    "policy": "select_action(belief, known, key) -> an action of shape known.action_space.shape",
}


def create_contract_error(kind: str, returned: str) -> InputError:
    """Return the error for a component of `kind` that returned what `returned` describes."""
    return InputError(f"The {kind} returned {returned}. The {kind} contract is {CONTRACTS[kind]}.")


def describe_value(value: Any) -> str:
    """Return the shapes of a pytree of arrays, or the type of anything else."""
    if (leaves := jax.tree.leaves(value)) and all(map(eqx.is_array_like, leaves)):
        return str(Layout.from_tree(jax.tree.map(jnp.asarray, value)))
    return f"a {type(value).__name__}"


def require_shape(kind: str, value: Any, *allowed_shapes: tuple[int | None, ...]) -> Array:
    """Return `value` as a float array if it has one of `allowed_shapes`, where None is any size above zero."""
    for shape in allowed_shapes if eqx.is_array_like(value) else ():
        if len(shape) == jnp.ndim(value) and all(
            size == expected or (expected is None and size > 0)
            for size, expected in zip(jnp.shape(value), shape, strict=True)
        ):
            return jnp.asarray(value, float)
    raise create_contract_error(kind, f"{describe_value(value)}, not shape {' or '.join(map(str, allowed_shapes))}")


def require_layout(kind: str, value: Any, layout: Layout) -> Tree:
    """Return `value` with the dtypes of `layout`, if it has its structure and shapes."""
    if not layout.matches(value):
        raise create_contract_error(kind, f"{describe_value(value)}, not {layout}")
    return layout.structure.unflatten(map(jnp.asarray, jax.tree.leaves(value), layout.dtypes, strict=True))


def require_arrays(source: str, tree: Any) -> Tree:
    """Return a state or an observation with JAX arrays as its leaves. `source` names the method that returned it."""
    if not (leaves := jax.tree.leaves(tree)) or not all(map(eqx.is_array_like, leaves)):
        raise InputError(f"{source} must return a pytree of arrays, got {describe_value(tree)}.")
    if any(jax.dtypes.issubdtype(jnp.asarray(leaf).dtype, jax.dtypes.prng_key) for leaf in leaves):
        raise InputError(f"{source} returned a random key, which would reveal future noise. Use the argument key.")
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), tree)  # no weak types in a loop's carry
