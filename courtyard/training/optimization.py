"""Gradient descent for a whole ensemble: optax inside `lax.scan`, members under `vmap`."""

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
        loss: Maps (one member, `data`, a key, the share of the steps done) to a scalar.
        members: Any pytree whose arrays have a leading axis of members, such as the result of `eqx.filter_vmap`.
        data: Any pytree.
        key: A random key. Each member gets its own at each step.
        report: The callback that `fit` was given.
        steps: The number of gradient steps, rounded up to a multiple of 100 if above 100.
        learning_rate: The first learning rate.
        create_optimizer: Maps an optax schedule to an optax optimiser.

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


@jit
def _init_optimizer(schedule: tuple, arrays: Params) -> Any:
    return jax.vmap(_build_optimizer(*schedule).init)(eqx.filter(arrays, eqx.is_inexact_array))


@jit
def _run_block(loss: Loss, schedule: tuple, static: Any, carry: Any, data: Any, key: Key, indices: Any) -> Any:
    optimizer, member_count = _build_optimizer(*schedule), len(jax.tree.leaves(carry[0])[0])

    def update_member(arrays: Params, state: Any, key: Key, progress: Array) -> tuple[Any, Array]:
        compute_loss = eqx.filter_value_and_grad(lambda arrays: loss(eqx.combine(arrays, static), data, key, progress))
        value, gradients = compute_loss(arrays)
        updates, state = optimizer.update(gradients, state, eqx.filter(arrays, eqx.is_inexact_array))
        return (eqx.apply_updates(arrays, updates), state), value

    def update(carry: Any, index: Array) -> tuple[Any, Array]:
        keys = jax.random.split(jax.random.fold_in(key, index), member_count)
        carry, losses = jax.vmap(update_member, (0, 0, 0, None))(carry[0], carry[1], keys, index / schedule[-1])
        return carry, jnp.mean(losses)

    return jax.lax.scan(update, carry, indices)
