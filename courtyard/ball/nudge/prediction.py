"""From states and a nudge to predicted endings, for every kind of model."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.rng import split_key
from courtyard._internal.trees import count_rows, get_rows, repeat_rows
from courtyard.ball.models.simulator import BallSimulator
from courtyard.ball.problem import Courtyard
from courtyard.ball.shapes import Position, Positions
from courtyard.decision.world_model import Rollout, WorldModel, roll_out
from courtyard.errors import InputError
from courtyard.protocols.checks import require_shape

PROCESS_NOISE_SAMPLE_COUNT = 16  # the endings predicted from a single state when the assumed world has jolts


def count_process_noise_samples(state_count: int, known: Any) -> int:
    """Return how often `bind_model` calls the model for each nudge."""
    return PROCESS_NOISE_SAMPLE_COUNT if state_count == 1 and known.is_stochastic else state_count


def bind_model(
    model: WorldModel, states: Tree, known: Courtyard, key: Key, in_bulk: bool = False
) -> Callable[[Action], Positions]:
    """Return a function from a nudge to all endings that `model` predicts from `states`, along the first axis.

    All nudges share the same random draws. `in_bulk` marks a use with many rollouts: the simulator's draws are then
    made here, once.
    """
    count, component = count_process_noise_samples(count_rows(states), known), model.component
    presamples = in_bulk and isinstance(component, BallSimulator)
    keys, states = split_key(key, count), repeat_rows(states, count)
    noise = jax.vmap(lambda key: component.sample_noise(known, key))(keys) if presamples else keys

    def predict_from_state(state: Tree, nudge: Action, noise: Any) -> Array:
        if presamples:
            return component.predict_in_bulk(state, nudge, known, noise)
        if model.has.has_ending:
            return require_shape("model", component(state, nudge, known, noise), (2,), (None, 2))
        return _roll_out_to_ending(model, state, nudge, known, noise)

    def predict_endings(nudge: Action) -> Positions:
        if count == 1:  # an axis of size one would cost a copy in every loop
            return jnp.atleast_2d(predict_from_state(get_rows(states, 0), nudge, get_rows(noise, 0)))
        return jax.vmap(predict_from_state, (0, None, 0))(states, nudge, noise).reshape(-1, 2)

    return predict_endings


def _roll_out_to_ending(model: WorldModel, state: Tree, nudge: Action, known: Courtyard, key: Key) -> Positions:
    """Use a one-step model as a `Model`: roll it out on the actions [nudge, 0, 0, …]."""
    if model.has.follows_impulse:  # the loop then need not carry the nudge
        state, nudge = known.apply_impulse(state, nudge), jnp.zeros(2)

    def get_ending(member: WorldModel, rollout: Rollout) -> Position:
        if (position := member.get_position(rollout.last_state, known)) is None:
            raise InputError("A score of endings needs a latent model with decode_position. Else use score=return.")
        return position

    return roll_out(model, state, lambda i: jnp.where(i == 0, nudge, 0), known.task.horizon, known, key, get_ending)
