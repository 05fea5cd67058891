"""A policy that is trained inside the agent's model, by gradients through its rollouts."""

from dataclasses import dataclass
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, replace_nan_with_inf
from courtyard._internal.backend import jit
from courtyard._internal.distributions import sample_lattice_uniforms
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import validate_integer
from courtyard.policies.network import BIAS_GAIN, Actor, Whitening
from courtyard.protocols import Belief, Known
from courtyard.training.imagined_episodes import ImaginedEpisodes
from courtyard.training.learner import Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.policy import PolicyLearner

BATCH_SIZE = 16
SELECTION_EPISODE_COUNT = 2048
RELATIVE_RIDGE = 0.003  # of the whitening, as a share of the beliefs' total variance


@dataclass(frozen=True)
class Imagination(PolicyLearner):
    """Minimises the imagined distance to the goal by backpropagation. It searches nothing when it acts.

    Direct and bank shots are separate local minima. Several actors therefore train side by side, each from a random
    constant action, and the one with the best imagined reward is kept.

    Attributes:
        restarts: The number of actors.
        hidden: The number of an actor's tanh units, beside its linear part.
        steps: The number of gradient steps.
        learning_rate: Adam's first learning rate.
        imagined_steps: The length of an imagined episode in a control task.
    """

    restarts: int = 16
    hidden: int = 32
    steps: int = 600
    learning_rate: float = 0.01
    imagined_steps: int = 32
    uses_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.set_options(
            restarts=validate_integer("restarts", self.restarts, 1, 64),
            hidden=validate_integer("hidden", self.hidden, 1, 256),
            imagined_steps=validate_integer("imagined_steps", self.imagined_steps, 1, 200),
            **validate_schedule(self.steps, self.learning_rate),
        )

    def init_params(self, belief_size: int, key: Key) -> Actor:
        """Return an actor whose impulse is zero."""
        return Actor.create(belief_size, self.hidden, key)

    def select_action(self, params: Actor, belief: Belief, known: Known, key: Key) -> Action:
        """Return the actor's impulse."""
        return params(belief.mean)

    def fit(self, params: Actor, episodes: ImaginedEpisodes, known: Known, key: Key, report: Report) -> Actor:
        """Train all restarts, and return the best."""
        start_key, training_key, selection_key = jax.random.split(key, 3)
        actors = _create_restarts(params, episodes, start_key, self.restarts)
        actors = train_ensemble(_compute_loss, actors, episodes, training_key, report, self.steps, self.learning_rate)
        return _select_best(actors, episodes, selection_key)


@jit
def _create_restarts(actor: Actor, episodes: ImaginedEpisodes, key: Key, count: int) -> Actor:
    """Return copies of `actor` whose constant actions cover the disc of allowed ones evenly."""
    beliefs = episodes.starts.mean
    covariance = jnp.atleast_2d(jnp.cov(beliefs.T))
    whitening = Whitening.from_moments(beliefs.mean(axis=0), covariance, RELATIVE_RIDGE * jnp.trace(covariance) + 1e-6)
    area, turns = sample_lattice_uniforms(create_fast_stream(key), count, 2)
    directions = jnp.stack([jnp.cos(2 * jnp.pi * turns), jnp.sin(2 * jnp.pi * turns)], axis=1)
    actions = episodes.known.task.max_action * jnp.sqrt(area)[:, None] * directions

    def create_actor(action: Action) -> Actor:
        return Actor(whitening, eqx.tree_at(lambda network: network.bias, actor.network, action / BIAS_GAIN))

    return jax.vmap(create_actor)(actions)


def _compute_loss(actor: Actor, episodes: ImaginedEpisodes, key: Key, progress: Array) -> Array:
    return -episodes.roll_out(actor, key, BATCH_SIZE).rewards.mean()


@jit
def _select_best(actors: Actor, episodes: ImaginedEpisodes, key: Key) -> Actor:
    losses = jax.lax.map(lambda actor: -episodes.roll_out(actor, key, SELECTION_EPISODE_COUNT).rewards.mean(), actors)
    return jax.tree.map(lambda values: values[jnp.argmin(replace_nan_with_inf(losses))], actors)
