"""A probabilistic ensemble of one-step networks, as in PETS. It knows nothing of posts or contacts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, State
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import validate_integer
from courtyard.ball.world import HIGH, LOW
from courtyard.protocols import Known
from courtyard.training.learner import Learner, Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.trials import Transitions, Trials

BATCH_SIZE = 256
MIN_LOG_SCALE, MAX_LOG_SCALE = -6.0, 1.0  # in standard deviations of the data's changes of state


class GaussianNetwork(eqx.Module):
    """One member: from a state and an action to a diagonal Gaussian over the next state."""

    mlp: eqx.nn.MLP
    shortcut: Array  # a linear path from the inputs to the mean
    input_mean: Array
    input_scale: Array
    change_scale: Array

    def __call__(self, state: State, action: Action) -> tuple[State, Array]:
        """Return the mean and standard deviation of the next state."""
        mean, scale, change_scale = jax.lax.stop_gradient((self.input_mean, self.input_scale, self.change_scale))
        inputs = (jnp.concatenate([state, action]) - mean) / scale
        change, raw_scale = jnp.split(self.mlp(inputs), 2)
        log_scale = MIN_LOG_SCALE + (MAX_LOG_SCALE - MIN_LOG_SCALE) * jax.nn.sigmoid(raw_scale + 1)
        return state + change_scale * (change + self.shortcut @ inputs), change_scale * jnp.exp(log_scale)


@dataclass(frozen=True)
class Ensemble(Learner):
    """Learns from true states, in any task. It is given only the floor's size, to which it clips positions.

    Each rollout keeps one member, and samples that member's Gaussian at every step.

    Attributes:
        members: The number of networks.
        hidden: The number of units in each hidden layer.
        layers: The number of hidden layers.
        steps: The number of gradient steps in each round.
        learning_rate: Adam's peak rate.
    """

    members: int = 3
    hidden: int = 64
    layers: int = 2
    steps: int = 2500
    learning_rate: float = 0.01
    width: ClassVar[int] = 16

    def __post_init__(self) -> None:
        self.set_options(
            members=validate_integer("members", self.members, 1, 64),
            hidden=validate_integer("hidden", self.hidden, 1, 1024),
            layers=validate_integer("layers", self.layers, 1, 8),
            **validate_schedule(self.steps, self.learning_rate),
        )

    @property
    def ensemble_size(self) -> int:
        """The length of the parameters' first axis."""
        return self.members

    def fit(self, trials: Trials, known: Known, key: Key, report: Report) -> GaussianNetwork:
        """Maximise the likelihood of the transitions."""
        init_key, key = jax.random.split(key)
        transitions = trials.get_transitions()
        members = _init_members(jax.random.split(init_key, self.members), transitions, self.hidden, self.layers)
        return train_ensemble(_compute_loss, members, transitions, key, report, self.steps, self.learning_rate)

    def sample_next(self, params: GaussianNetwork, state: State, action: Action, known: Known, key: Key) -> State:
        """Sample one member's Gaussian."""
        mean, scale = params(state, action)
        noise = jax.lax.optimization_barrier(sample_normals(create_fast_stream(key), 0, 4))
        return jnp.clip(
            mean + scale * noise, jnp.array([LOW, LOW, -jnp.inf, -jnp.inf]), jnp.array([*HIGH, jnp.inf, jnp.inf])
        )

    def log_likelihood(
        self, params: GaussianNetwork, state: State, action: Action, next_state: State, known: Known
    ) -> Array:
        """Return one member's log density of `next_state`."""
        return jax.scipy.stats.norm.logpdf(next_state, *params(state, action)).sum()


@eqx.filter_jit
def _init_members(keys: Key, transitions: Transitions, hidden: int, layers: int) -> Any:
    states, actions, next_states = transitions.sample(keys[0], 4096)
    inputs = jnp.concatenate([states, actions], axis=1)
    statistics = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3, (next_states - states).std(axis=0) + 1e-4
    return eqx.filter_vmap(
        lambda key: GaussianNetwork(eqx.nn.MLP(6, 8, hidden, layers, key=key), jnp.zeros((4, 6)), *statistics)
    )(keys)


def _compute_loss(network: GaussianNetwork, transitions: Transitions, key: Key, progress: Array) -> Array:
    """Weigh each negative log likelihood by its standard deviation (β-NLL), or rare bounces would pass as noise."""
    states, actions, next_states = transitions.sample(key, BATCH_SIZE)
    mean, scale = jax.vmap(network)(states, actions)
    weights = jax.lax.stop_gradient(scale / network.change_scale)
    return -(weights * jax.scipy.stats.norm.logpdf(next_states, mean, scale)).mean()
