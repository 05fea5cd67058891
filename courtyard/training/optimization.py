"""Gradient descent for a whole ensemble: optax inside `lax.scan`, members under `vmap`."""

import inspect
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
lazy import optax

from courtyard._internal.arrays import Key
from courtyard._internal.backend import jit
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.training.learner import Params, Report, skip_training
from courtyard.training.serialization import flatten_arrays, replace_leaves

STEPS_PER_REPORT = 100

type Loss = Callable[[Params, Any, Key, Array], Array]
type OptimizerFactory = Callable[[Any], Any]


def create_adam(schedule: Any) -> Any:
    """Return the default optimiser for a schedule of learning rates."""
    return optax.adam(schedule, b2=0.99)


def train_ensemble(
    loss: Loss,
    members: Params,
    data: Any,
    key: Key,
    report: Report,
    steps: int,
    learning_rate: float,
    create_optimizer: OptimizerFactory = create_adam,
) -> Params:
    """Minimise a loss for each member, with a learning rate that decays along a cosine.

    A second call with the same shapes compiles nothing, provided that `loss` is a module-level function or a method.

    Args:
        loss: Maps (one member, `data`, a key, the share of the steps done) to a scalar. An array of the member
            that it updates in place, such as the running mean of `flax.nnx.BatchNorm`, keeps that update.
        members: Any pytree whose arrays have a leading axis of members, such as the result of `eqx.filter_vmap`.
        data: Any pytree.
        key: A random key. Each member gets its own at each step.
        report: The callback that `fit` was given.
        steps: The number of gradient steps, rounded up to a multiple of 100 if above 100.
        learning_rate: The first learning rate.
        create_optimizer: Maps an optax schedule to an optax optimiser. Its `update` may take the extra arguments
            `value`, `grad`, `value_fn`, `obj_fn` and `grad_fn`.

    Returns:
        The trained members.
    """
    if report is skip_training:
        return members
    block_size = min(steps, STEPS_PER_REPORT)
    block_count = -(-steps // block_size)
    arrays, static = eqx.partition(members, eqx.is_array)
    schedule = create_optimizer, float(learning_rate), block_count * block_size
    carry = arrays, _init_optimizer(schedule, arrays)
    for block in range(block_count):
        indices = np.arange(block * block_size, (block + 1) * block_size, dtype=np.int32)
        carry, losses = _run_block(loss, schedule, static, carry, data, key, indices)
        report(np.asarray(losses), (block + 1) / block_count)
    return eqx.combine(carry[0], static)


def sample_minibatch(data: Any, key: Key, size: int) -> Any:
    """Return all of `data` if it has at most `size` rows, else `size` rows drawn with replacement."""
    row_count = len(jax.tree.leaves(data)[0])
    if row_count <= size:
        return data
    indices = jax.random.randint(key, (size,), 0, row_count)
    return jax.tree.map(lambda values: values[indices], data)


def validate_schedule(steps: Any, learning_rate: Any) -> dict[str, Any]:
    """Return a learner's options `steps` and `learning_rate`, checked."""
    return {
        "steps": validate_integer("steps", steps, 1, 10**7),
        "learning_rate": validate_number("learning_rate", learning_rate, 0, 1, above=True),
    }


def _build_optimizer(create_optimizer: OptimizerFactory, learning_rate: float, step_count: int) -> Any:
    return create_optimizer(optax.cosine_decay_schedule(learning_rate, step_count))


def _build_extra_arguments(optimizer: Any, compute_value: Callable, value: Array, gradients: Params) -> dict[str, Any]:
    """Return those of optax's extra arguments that `optimizer.update` accepts."""
    extras = {
        "value": value,
        "grad": gradients,
        # A line search passes the arguments that it does not know on to `value_fn`.
        "value_fn": lambda weights, obj_fn=None, grad_fn=None: compute_value(weights),
        "obj_fn": compute_value,
        "grad_fn": lambda weights, step: jax.grad(compute_value)(weights),
    }
    parameters = inspect.signature(optimizer.update).parameters
    accepts_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: argument for name, argument in extras.items() if accepts_all or name in parameters}


@jit
def _init_optimizer(schedule: tuple, arrays: Params) -> Any:
    return jax.vmap(_build_optimizer(*schedule).init)(eqx.filter(arrays, eqx.is_inexact_array))


@jit
def _run_block(loss: Loss, schedule: tuple, static: Any, carry: Any, data: Any, key: Key, indices: Any) -> Any:
    optimizer, member_count = _build_optimizer(*schedule), len(jax.tree.leaves(carry[0])[0])

    def update_member(arrays: Params, state: Any, key: Key, progress: Array) -> tuple[Any, Array]:
        weights, other_arrays = eqx.partition(arrays, eqx.is_inexact_array)

        def compute_loss(weights: Params) -> tuple[Array, dict[str, Array]]:
            """Return the loss, and by path the arrays that it has replaced in the member."""
            member = eqx.combine(weights, other_arrays, static)
            before = flatten_arrays(member)
            value = loss(member, data, key, progress)
            return value, {path: new for path, new in flatten_arrays(member).items() if new is not before.get(path)}

        (value, mutated), gradients = jax.value_and_grad(compute_loss, has_aux=True)(weights)
        extras = _build_extra_arguments(optimizer, lambda weights: compute_loss(weights)[0], value, gradients)
        updates, state = optimizer.update(gradients, state, weights, **extras)
        return (replace_leaves(eqx.apply_updates(arrays, updates), mutated), state), value

    def update(carry: Any, index: Array) -> tuple[Any, Array]:
        keys = jax.random.split(jax.random.fold_in(key, index), member_count)
        carry, losses = jax.vmap(update_member, (0, 0, 0, None))(carry[0], carry[1], keys, index / schedule[-1])
        return carry, jnp.mean(losses)

    return jax.lax.scan(update, carry, indices)
