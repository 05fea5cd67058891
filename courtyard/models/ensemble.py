"""A probabilistic ensemble of one-step networks, as in PETS, for any environment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array
lazy import optax

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.trees import Layout, flatten
from courtyard._internal.validation import is_list, validate_integer
from courtyard.errors import ArgumentError
from courtyard.protocols import Problem
from courtyard.protocols.problem import Transition
from courtyard.training.learner import Learner, Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.trials import Transitions, Trials

BATCH_SIZE = 256
MIN_LOG_SCALE, MAX_LOG_SCALE = -6.0, 1.0  # in standard deviations of the data's changes of state
MAX_INPUT = 100.0  # in standard deviations; it bounds each predicted change, so that a long rollout stays finite
ACTIVATIONS = {"relu": jax.nn.relu, "hard_silu": jax.nn.hard_silu}
ALLOWED_NEEDS = ({"states"}, {"readings"}, {"states", "rewards"}, {"readings", "rewards"})


class Prediction(NamedTuple):
    """A member's diagonal Gaussian over the flattened next state, followed by the reward if it learns one."""

    mean: Array
    scale: Array
    termination_logit: Array | None


class GaussianNetwork(eqx.Module):
    """One member: from a flattened state and an action to a `Prediction`."""

    mlp: eqx.nn.MLP
    shortcut: Array  # a linear path from the inputs to the mean
    input_mean: Array
    input_scale: Array
    change_scale: Array
    reward_mean: Array | None = None
    can_terminate: Array | None = None  # whether any trial has terminated

    def __call__(self, state: Array, action: Action) -> Prediction:
        """Return the prediction."""
        mean, scale, change_scale = jax.lax.stop_gradient((self.input_mean, self.input_scale, self.change_scale))
        inputs, size = jnp.clip((jnp.append(state, action) - mean) / scale, -MAX_INPUT, MAX_INPUT), len(change_scale)
        change, raw_scale, logit = jnp.split(self.mlp(inputs), [size, 2 * size])
        log_scale = MIN_LOG_SCALE + (MAX_LOG_SCALE - MIN_LOG_SCALE) * jax.nn.sigmoid(raw_scale + 1)
        origin = state if self.reward_mean is None else jnp.append(state, jax.lax.stop_gradient(self.reward_mean))
        mean = origin + change_scale * (change + self.shortcut @ inputs)
        return Prediction(mean, change_scale * jnp.exp(log_scale), logit[0] if len(logit) else None)


@dataclass(frozen=True)
class Ensemble(Learner):
    """Learns the next state or the next reading. Each rollout keeps one member, and samples its Gaussian at every step.

    In the courtyard it is given the floor's size, to which it clips the positions of true states.

    Attributes:
        members: The number of networks.
        hidden: The number of units in each hidden layer.
        layers: The number of hidden layers.
        steps: The number of gradient steps in each round.
        learning_rate: Adam's peak rate.
        needs: "states" or "readings", and "rewards" to learn the reward and the termination too. With readings, its
            state is the latest reading, and its estimator is `learned`.
        activation: "relu", or "hard_silu", which learns smooth dynamics from fewer trials.
    """

    members: int = 3
    hidden: int = 64
    layers: int = 2
    steps: int = 2500
    learning_rate: float = 0.01
    needs: tuple[str, ...] = ("states",)  # type: ignore[misc]
    activation: str = "relu"
    width: ClassVar[int] = 16
    members_share_states: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not is_list(self.needs) or set(self.needs) not in ALLOWED_NEEDS:
            raise ArgumentError("needs", self.needs, "a list of states or readings, and optionally rewards")
        if self.activation not in tuple(ACTIVATIONS):
            raise ArgumentError("activation", self.activation, " or ".join(ACTIVATIONS))
        self.set_options(
            members=validate_integer("members", self.members, 1, 64),
            hidden=validate_integer("hidden", self.hidden, 1, 1024),
            layers=validate_integer("layers", self.layers, 1, 8),
            needs=tuple(self.needs),
            **validate_schedule(self.steps, self.learning_rate),
        )

    @property
    def ensemble_size(self) -> int:  # type: ignore[override]
        """The length of the parameters' first axis."""
        return self.members

    @property
    def is_latent(self) -> bool:
        """Whether its states are readings."""
        return "readings" in self.needs

    def fit(self, trials: Trials, known: Problem, key: Key, report: Report) -> GaussianNetwork:
        """Maximise the likelihood of the transitions."""
        init_key, key = jax.random.split(key)
        transitions = _get_flat_transitions(trials)
        members = _init_members(jax.random.split(init_key, self.members), transitions, self)
        return train_ensemble(_compute_loss, members, transitions, key, report, self.steps, self.learning_rate)

    def sample_transition(
        self, params: GaussianNetwork, state: Tree, action: Action, known: Problem, key: Key
    ) -> Transition:
        """Sample one member's Gaussian. The reward is its mean."""
        layout = Layout.from_tree(state)
        mean, scale, logit = params(flatten(state), action)
        noise = jax.lax.optimization_barrier(sample_normals(create_fast_stream(key), 0, layout.size))
        state = layout.unflatten(mean[: layout.size] + scale[: layout.size] * noise)
        state = state if self.is_latent else known.clip_state(state)
        if logit is None or params.can_terminate is None:
            return state, None, None
        return state, mean[-1], params.can_terminate * jax.nn.sigmoid(logit)

    def sample_next(self, params: GaussianNetwork, state: Tree, action: Action, known: Problem, key: Key) -> Tree:
        """Return the next state of `sample_transition`."""
        return self.sample_transition(params, state, action, known, key)[0]

    def log_likelihood(
        self, params: GaussianNetwork, state: Tree, action: Action, next_state: Tree, known: Problem
    ) -> Array:
        """Return one member's log density of `next_state`."""
        (mean, scale, _), values = params(flatten(state), action), flatten(next_state)
        return jax.scipy.stats.norm.logpdf(values, mean[: len(values)], scale[: len(values)]).sum()

    def init(self, params: GaussianNetwork, reading: Tree, known: Problem, key: Key) -> Array:
        """Return the first reading, flattened. A missing value takes the mean of the trials."""
        values = flatten(known.encode_readings(reading))
        return jnp.where(jnp.isnan(values), params.input_mean[0, : len(values)], values)

    def update(
        self, params: GaussianNetwork, carry: Array, previous_action: Action, reading: Tree, known: Problem, key: Key
    ) -> Array:
        """Return the new reading. A missing value repeats the one before it."""
        values = flatten(known.encode_readings(reading))
        return jnp.where(jnp.isnan(values), carry, values)

    @property
    def get_belief(self) -> Callable[..., Array]:
        """Returns the latest reading. An ensemble of states is no filter, so it lacks this method."""
        if not self.is_latent:
            raise AttributeError("get_belief")
        return lambda params, carry, known, key: carry

    def decode_reading(self, params: GaussianNetwork, state: Array) -> Array:
        """Return the flattened reading that a state is."""
        return state


@jax.jit
def _get_flat_transitions(trials: Trials) -> Transitions:
    rows = trials.get_transitions()
    states, actions, next_states = (jax.vmap(flatten)(values) for values in rows[:3])
    terminated = jnp.zeros(len(states), bool) if rows.terminated is None else rows.terminated
    return Transitions(states, actions, next_states, rows.valid_count, rows.rewards, terminated)


@eqx.filter_jit
def _init_members(keys: Key, transitions: Transitions, learner: Ensemble) -> Any:
    rows = transitions.sample_rows(keys[0], 4096)
    inputs, changes = jnp.hstack([rows.states, rows.actions]), rows.next_states - rows.states
    input_scale = _estimate_scale(inputs, min_ratio=1e-5, padding=1e-3, default=1.0)
    default_scale = 1e-4 * input_scale[: changes.shape[1]]
    change_scale = _estimate_scale(changes, min_ratio=0.1, padding=1e-4, default=default_scale)
    options: tuple[Array, ...] = ()
    if rows.rewards is not None:
        reward_scale = _estimate_scale(rows.rewards, min_ratio=1e-5, padding=1e-4, default=1e-4)
        change_scale, options = (
            jnp.append(change_scale, reward_scale),
            (rows.rewards.mean(), transitions.terminated.any()),
        )
    statistics = inputs.mean(axis=0), input_scale, change_scale
    input_size, size = len(input_scale), len(change_scale)

    def create_member(key: Key) -> GaussianNetwork:
        output_size, activation = 2 * size + bool(options), ACTIVATIONS[learner.activation]
        mlp = eqx.nn.MLP(input_size, output_size, learner.hidden, learner.layers, activation, key=key)
        return GaussianNetwork(mlp, jnp.zeros((size, input_size)), *statistics, *options)

    return eqx.filter_vmap(create_member)(keys)


def _estimate_scale(values: Array, min_ratio: float, padding: float, default: Any) -> Array:
    """Return each column's standard deviation, in any units.

    It is at least `min_ratio` times the mean's magnitude, and is raised by `padding` or by a tenth, whichever is less.
    A column of zeros gets `default`.
    """
    scale = jnp.maximum(values.std(axis=0), min_ratio * jnp.abs(values.mean(axis=0)))
    return jnp.where(scale > 0, scale + jnp.minimum(padding, scale / 10), default)


def _compute_loss(network: GaussianNetwork, transitions: Transitions, key: Key, progress: Array) -> Array:
    """Weigh each negative log likelihood by its standard deviation (β-NLL), or rare contacts would pass as noise."""
    rows = transitions.sample_rows(key, BATCH_SIZE)
    mean, scale, logits = jax.vmap(network)(rows.states, rows.actions)
    targets = rows.next_states if logits is None else jnp.column_stack([rows.next_states, rows.rewards])
    weights = jax.lax.stop_gradient(scale / network.change_scale)
    loss = -(weights * jax.scipy.stats.norm.logpdf(targets, mean, scale)).mean()
    if logits is None:
        return loss
    return loss + network.can_terminate * optax.sigmoid_binary_cross_entropy(logits, rows.terminated).mean()
