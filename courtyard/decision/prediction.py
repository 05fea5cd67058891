"""From states and actions to predicted positions, for every kind of model."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.arrays import Action, Key, Plan, Positions
from courtyard.decision.estimation import is_latent
from courtyard.ball.rollout import scan_states
from courtyard.protocols import Known
from courtyard.protocols.checks import require_shape

PROCESS_NOISE_SAMPLE_COUNT = 16  # the endings predicted from a single state when the assumed world has jolts


def is_dynamics(model: Any) -> bool:
    """Return whether `model` follows the `Dynamics` protocol."""
    return hasattr(model, "sample_next")


def get_model_width(model: Any) -> int:
    """Return the memory of the predictions from one state, in simulator rollouts."""
    return getattr(model, "width", 1) * getattr(model, "sample_count", 1)


def count_process_noise_samples(state_count: int, known: Known) -> int:
    """Return how often `bind_model` calls the model for each nudge."""
    return PROCESS_NOISE_SAMPLE_COUNT if state_count == 1 and known.world.jolt is not None else state_count


def bind_model(
    model: Any, states: Array, known: Known, key: Key, in_bulk: bool = False
) -> Callable[[Action], Positions]:
    """Return a function from a nudge to all endings that `model` predicts from `states`, shape (n, state size).

    All nudges share the same random draws. `in_bulk` marks a use with many rollouts: a model with `predict_in_bulk`
    then has its draws made here, once, by its `sample_noise`, and gets them back in place of a key.
    """
    count = count_process_noise_samples(len(states), known)
    keys = jax.random.split(key, count) if count > 1 else key[None]
    presamples = in_bulk and hasattr(model, "predict_in_bulk")
    noise = jax.vmap(lambda key: model.sample_noise(known, key))(keys) if presamples else keys
    states = jnp.broadcast_to(states, (count, states.shape[1]))

    def predict_from_state(state: Array, nudge: Action, noise: Any) -> Array:
        if presamples:
            return model.predict_in_bulk(state, nudge, known, noise)
        if callable(model):
            return require_shape("model", model(state, nudge, known, noise), (2,), (None, 2))
        return sample_final_positions(model, state, nudge, known, noise)

    def predict_endings(nudge: Action) -> Positions:
        if count == 1:  # an axis of size one would cost a copy in every loop
            return jnp.atleast_2d(predict_from_state(states[0], nudge, jax.tree.map(lambda values: values[0], noise)))
        return jax.vmap(predict_from_state, (0, None, 0))(states, nudge, noise).reshape(-1, 2)

    return predict_endings


def sample_final_positions(dynamics: Any, state: Array, nudge: Action, known: Known, key: Key) -> Positions:
    """Use a one-step model as a `Model`: roll it out on the actions [nudge, 0, 0, …]."""
    return _roll_out(dynamics, state, lambda index: jnp.where(index == 0, nudge, 0), known.task.horizon, known, key)[0]


def sample_trajectories(dynamics: Any, states: Array, plan: Plan, known: Known, key: Key) -> Float[Array, "n steps 2"]:
    """Return the position after each action of `plan`, for all rollouts from `states`, shape (n, state size)."""

    def roll_out(state: Array, key: Key) -> Array:
        return _roll_out(dynamics, state, lambda index: plan[index], len(plan), known, key)[1]

    return _map_rollouts(roll_out, states, jax.random.split(key, len(states)))


def _roll_out(
    dynamics: Any, state: Array, get_action: Callable[[Array], Action], step_count: int, known: Known, key: Key
) -> tuple[Positions, Array]:
    """Return the final positions and all positions, for each ensemble member and noise sample."""

    def roll_out_member(member: Any, key: Key) -> tuple[Array, Array]:
        def roll_out_sample(key: Key) -> tuple[Array, Array]:
            keys = jax.random.split(key, step_count)

            def transition(state: Array, index: Array) -> Array:
                next_state = member.sample_next(state, get_action(index), known, keys[index])
                return require_shape("one-step model", next_state, state.shape)

            last, states = scan_states(transition, state, step_count)
            decode = member.decode_position if is_latent(member) else lambda state: state[:2]
            return decode(last)[None], jax.vmap(decode)(states[1:])[None]

        return _map_rollouts(roll_out_sample, jax.random.split(key, getattr(dynamics, "sample_count", 1)))

    if not (size := getattr(dynamics, "ensemble_size", None)):
        return roll_out_member(dynamics, key)
    # One member at a time, so that all its rollouts share each matrix product.
    inputs = jnp.arange(size), jax.random.split(key, size)
    results = jax.lax.map(lambda item: roll_out_member(dynamics.get_member(item[0]), item[1]), inputs)
    return jax.tree.map(jax.lax.collapse, results, (0, 0), (2, 2))


def _map_rollouts(function: Callable[..., Any], *arguments: Array) -> Any:
    """Apply `vmap` to a function that returns rollouts along the first axis, and concatenate them."""
    if len(arguments[0]) == 1:
        return function(*(values[0] for values in arguments))
    return jax.tree.map(lambda values: jax.lax.collapse(values, 0, 2), jax.vmap(function)(*arguments))
