"""A policy that is trained inside the agent's model, by gradients through its rollouts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, replace_nan_with_inf
from courtyard._internal.backend import jit
from courtyard._internal.trees import flatten
from courtyard._internal.validation import validate_integer
from courtyard.policies.network import BIAS_GAIN, Actor, Whitening, unflatten_action
from courtyard.protocols import Belief, Problem
from courtyard.training.imagined_episodes import ImaginedEpisodes
from courtyard.training.learner import Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.policy import PolicyLearner

BATCH_SIZE = 16
SELECTION_EPISODE_COUNT = 2048
RELATIVE_RIDGE = 0.003  # of the whitening, as a share of the beliefs' total variance


@dataclass(frozen=True)
class Imagination(PolicyLearner):
    """Maximises the imagined return by backpropagation. It searches nothing when it acts.

    The return can have several local maxima, such as direct and bank shots. Several actors therefore train side by
    side, each from a random constant action, and the one with the best imagined reward is kept.

    Attributes:
        restarts: The number of actors.
        hidden: The number of an actor's tanh units, beside its linear part.
        steps: The number of gradient steps.
        learning_rate: Adam's first learning rate.
        imagined_steps: The length of an imagined episode where there are several decisions.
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

    def init_params(self, belief_size: int, key: Key, action_size: int = 2) -> Actor:
        """Return an actor whose action is zero."""
        return Actor.create(belief_size, self.hidden, action_size, key)

    def build_template(self, example: dict[str, Any], known: Problem, key: Key) -> Actor:
        """Return `init_params` for `known.action_space`."""
        return self.init_params(len(example["belief"]), key, known.action_space.size)

    def select_action(self, params: Actor, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the actor's action."""
        return unflatten_action(params(belief.mean), known.action_space)

    def fit(self, params: Actor, episodes: ImaginedEpisodes, known: Problem, key: Key, report: Report) -> Actor:
        """Train all restarts, and return the best."""
        start_key, training_key, selection_key = jax.random.split(key, 3)
        actors = _create_restarts(params, episodes, start_key, self.restarts)
        actors = train_ensemble(_compute_loss, actors, episodes, training_key, report, self.steps, self.learning_rate)
        return _select_best(actors, episodes, selection_key)


@jit
def _create_restarts(actor: Actor, episodes: ImaginedEpisodes, key: Key, count: int) -> Actor:
    """Return copies of `actor` whose constant actions cover the action space evenly."""
    beliefs = jax.vmap(flatten)(episodes.starts.mean)
    covariance = jnp.atleast_2d(jnp.cov(beliefs.T))
    whitening = Whitening.from_moments(beliefs.mean(axis=0), covariance, RELATIVE_RIDGE * jnp.trace(covariance) + 1e-6)
    actions = episodes.known.action_space.isotropic.sample_evenly(key, count).reshape(count, -1)

    def create_actor(action: Action) -> Actor:
        return Actor(whitening, eqx.tree_at(lambda network: network.bias, actor.network, action / BIAS_GAIN))

    return jax.vmap(create_actor)(actions)


def _compute_loss(actor: Actor, episodes: ImaginedEpisodes, key: Key, progress: Array) -> Array:
    return -episodes.roll_out(actor, key, BATCH_SIZE).rewards.mean()


@jit
def _select_best(actors: Actor, episodes: ImaginedEpisodes, key: Key) -> Actor:
    losses = jax.lax.map(lambda actor: -episodes.roll_out(actor, key, SELECTION_EPISODE_COUNT).rewards.mean(), actors)
    return jax.tree.map(lambda values: values[jnp.argmin(replace_nan_with_inf(losses))], actors)
