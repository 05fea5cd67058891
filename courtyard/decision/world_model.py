"""From states and actions to predictions: the one form in which the core drives every kind of model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.trees import Layout, Record, concatenate, count_rows, get_rows
from courtyard.protocols import Problem, Trajectories
from courtyard.protocols.checks import require_layout, require_shape
from courtyard.protocols.problem import Transition


class Capabilities(NamedTuple):
    """What a model defines. The fields that are named after a method of `Dynamics` say whether it has it."""

    sample_next: bool
    sample_transition: bool
    predict_reward: bool
    predict_termination: bool
    predict_value: bool
    decode_position: bool
    decode_reading: bool
    log_likelihood: bool
    revise: bool
    revise_observer: bool
    has_ending: bool  # whether it is a `Model`
    follows_impulse: bool  # whether `sample_next` uses its action only as an impulse
    is_latent: bool  # whether it declares that its states are not the environment's
    ensemble_size: int | None
    sample_count: int
    width: int


class WorldModel(Record):
    """A model, with what it defines."""

    component: Any
    has: Capabilities = eqx.field(static=True)

    @property
    def is_one_step(self) -> bool:
        """Whether it is a `Dynamics`."""
        return self.has.sample_next or self.has.sample_transition

    @property
    def rollout_count(self) -> int:
        """The number of rollouts from one state."""
        return (self.has.ensemble_size or 1) * self.has.sample_count

    @property
    def width(self) -> int:
        """The memory of the predictions from one state, in simulator rollouts."""
        return self.has.width * self.has.sample_count

    def get_member(self, index: Array | int) -> Self:
        """Return one member of an ensemble, or the model itself if it is none."""
        if not self.has.ensemble_size:
            return self
        return jax.tree.map(lambda leaf: leaf[index] if eqx.is_array(leaf) and leaf.ndim else leaf, self)

    def sample_member(self, key: Key) -> Self:
        """Return a random member."""
        return self.get_member(jax.random.randint(key, (), 0, self.has.ensemble_size or 1))

    def is_physical(self, state: Tree, known: Problem) -> bool:
        """Return whether `state` is a state of the environment."""
        return not self.has.is_latent and known.is_state(state)

    def get_position(self, state: Tree, known: Problem) -> Array | None:
        """Return what `known.get_position` gives for the true state, or None if `state` cannot be decoded."""
        if self.has.decode_position and known.has_positions:
            return self.component.decode_position(state)
        return known.get_position(state) if self.is_physical(state, known) else None

    def sample_transition(self, state: Tree, action: Action, known: Problem, key: Key) -> Transition:
        """Return one member's next state, its reward or None, and the probability of termination."""
        reward = terminated = None
        if self.has.sample_transition:
            next_state, reward, terminated = self.component.sample_transition(state, action, known, key)
        else:
            next_state = self.component.sample_next(state, action, known, key)
        next_state = require_layout("one-step model", next_state, Layout.from_tree(state))
        if self.has.predict_reward:
            reward = self.component.predict_reward(state, action, next_state, known)
        if self.has.predict_termination:
            terminated = self.component.predict_termination(next_state, known)
        position, next_position = self.get_position(state, known), self.get_position(next_state, known)
        if (reward is None or terminated is None) and position is not None and next_position is not None:
            physical_state = next_state if self.is_physical(state, known) else None
            inferred = known.infer_outcome(position, next_position, physical_state)
            reward, terminated = _replace_none(reward, inferred[0]), _replace_none(terminated, inferred[1])
        reward = None if reward is None else require_shape("reward model", reward, ())
        return next_state, reward, require_shape("reward model", _replace_none(terminated, 0.0), ())


class Rollout(NamedTuple):
    """One member's predictions from one state. All but `last_state` have a first axis of steps."""

    last_state: Tree
    states: Tree
    rewards: Any
    terminations: Array


def sample_trajectories(
    model: WorldModel, states: Tree, actions: Array, known: Problem, key: Key, ending_index: Any = None
) -> Trajectories:
    """Return all rollouts of `actions`, one for each step, from `states` along the first axis.

    With an `ending_index`, the episode terminates at that step, and no other step's reward counts.
    """

    def summarise(member: WorldModel, rollout: Rollout) -> tuple[Any, ...]:
        is_ending = jnp.arange(len(actions)) == (-1 if ending_index is None else ending_index)
        survival = jnp.cumprod(jnp.where(is_ending, 0, 1 - rollout.terminations))
        rewards, value = rollout.rewards, jnp.zeros(())
        if rewards is not None:
            weights = jnp.append(1, survival[:-1])
            weights = weights if ending_index is None else weights * is_ending
            rewards = jnp.where(weights == 0, 0, weights * rewards)
        if member.has.predict_value:
            value = require_shape("reward model", member.component.predict_value(rollout.last_state, known), ())
            value = jnp.where(survival[-1] == 0, 0, survival[-1] * value)
        positions = jax.vmap(lambda state: member.get_position(state, known))(rollout.states)
        return positions, rollout.states, rewards, 1 - survival, value

    def roll_out_state(state: Tree, key: Key) -> Any:
        return roll_out(model, state, lambda index: actions[index], len(actions), known, key, summarise)

    positions, *others = _map_rollouts(roll_out_state, states, jax.random.split(key, count_rows(states)))
    return Trajectories(positions, actions, *others)


def roll_out(
    model: WorldModel,
    state: Tree,
    get_action: Callable[[Array], Action],
    step_count: int,
    known: Problem,
    key: Key,
    summarise: Callable[[WorldModel, Rollout], Tree],
) -> Tree:
    """Return `summarise` of each member's and noise sample's rollout, along the first axis."""

    def roll_out_member(member: WorldModel, key: Key) -> Tree:
        def roll_out_sample(key: Key) -> Tree:
            keys = jax.random.split(key, step_count)

            def take_step(state: Tree, index: Array) -> tuple[Tree, Any]:
                next_state, *outcome = member.sample_transition(state, get_action(index), known, keys[index])
                return next_state, (state, *outcome)  # to store `next_state`, XLA would compute it again

            last, (earlier, *outcomes) = known.scan_states(take_step, state, step_count)
            states = get_rows(concatenate(earlier, get_rows(last, None)), slice(1, None))
            return get_rows(summarise(member, Rollout(last, states, *outcomes)), None)

        return _map_rollouts(roll_out_sample, jax.random.split(key, model.has.sample_count))

    if not (size := model.has.ensemble_size):
        return roll_out_member(model, key)
    # One member at a time, so that all its rollouts share each matrix product.
    inputs = jnp.arange(size), jax.random.split(key, size)
    return _merge_axes(jax.lax.map(lambda item: roll_out_member(model.get_member(item[0]), item[1]), inputs))


def revise_known(model: WorldModel | None, known: Problem) -> Problem:
    """Return `known` with the constants that `model` has fitted."""
    return replace(known, world=model.component.revise(known.world)) if model and model.has.revise else known


def _map_rollouts(function: Callable[..., Tree], *arguments: Tree) -> Tree:
    """Apply `vmap` to a function that returns rollouts along the first axis, and concatenate them."""
    if count_rows(arguments) == 1:  # an axis of size one would cost a copy in every loop
        return function(*get_rows(arguments, 0))
    return _merge_axes(jax.vmap(function)(*arguments))


def _merge_axes(tree: Tree) -> Tree:
    return jax.tree.map(lambda values: jax.lax.collapse(values, 0, 2), tree)


def _replace_none(value: Any, default: Any) -> Any:
    return default if value is None else value
