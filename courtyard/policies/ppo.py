"""Proximal policy optimisation: a policy that is learned from real trials, with no model."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.arrays import Action, Key
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.policies.network import Actor, unflatten_action
from courtyard.policies.ppo_update import GaussianActor, Hyperparameters, init_training, update_actor
from courtyard.protocols import Belief, Problem
from courtyard.training.learner import Report
from courtyard.training.policy import PolicyLearner
from courtyard.training.real_episodes import RealEpisodes


@dataclass(frozen=True)
class PPO(PolicyLearner):
    """The clipped surrogate objective, with a critic and generalised advantage estimation.

    The batch size, the exploration and the learning rate all follow the budget of trials, so each budget is a training
    of its own, not the beginning of a longer one. The trained policy acts without noise.

    Attributes:
        hidden: The number of tanh units in the actor and in the critic, beside their linear parts.
        batch_size: The episodes per update. By default, half the square root of the budget.
        epochs: The gradient steps on each batch.
        learning_rate: The actor's first learning rate, in units of the exploration's standard deviation.
        critic_learning_rate: The critic's learning rate.
        clip: The objective ignores gains from a probability ratio beyond 1 + `clip`, or below its inverse.
        initial_noise: The exploration's first standard deviation: in m/s, or as a share of half a `Box`'s range.
            It changes geometrically.
        final_noise: Its last standard deviation.
        discount: The discount per decision.
        gae_lambda: The λ of generalised advantage estimation.
    """

    hidden: int = 32
    batch_size: int | None = None
    epochs: int = 4
    learning_rate: float = 0.03
    critic_learning_rate: float = 0.006
    clip: float = 0.45
    initial_noise: float = 0.22
    final_noise: float = 0.08
    discount: float = 0.95
    gae_lambda: float = 0.9

    def __post_init__(self) -> None:
        positive = "learning_rate", "critic_learning_rate", "clip", "initial_noise", "final_noise"
        self.set_options(
            hidden=validate_integer("hidden", self.hidden, 1, 256),
            batch_size=None if self.batch_size is None else validate_integer("batch_size", self.batch_size, 2, 2048),
            epochs=validate_integer("epochs", self.epochs, 1, 1000),
            discount=validate_number("discount", self.discount, 0, 1),
            gae_lambda=validate_number("gae_lambda", self.gae_lambda, 0, 1),
            **{name: validate_number(name, getattr(self, name), 0, 100, above=True) for name in positive},
        )

    def init_params(self, belief_size: int, key: Key, action_size: int = 2) -> GaussianActor:
        """Return an actor whose mean action is zero."""
        actor = Actor.create(belief_size, self.hidden, action_size, key)
        return GaussianActor(actor, jnp.array(self.initial_noise, float))

    def build_template(self, example: dict[str, Any], known: Problem, key: Key) -> GaussianActor:
        """Return `init_params` for `known.action_space`."""
        return self.init_params(len(example["belief"]), key, known.action_space.size)

    def select_action(self, params: GaussianActor, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the actor's mean action."""
        return unflatten_action(params.actor(belief.mean), known.action_space)

    def sample_action(self, params: GaussianActor, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the mean action plus Gaussian noise."""
        noise = params.noise * jax.random.normal(key, (known.action_space.size,))
        return unflatten_action(params.actor(belief.mean) + noise, known.action_space)

    def fit(
        self, params: GaussianActor, episodes: RealEpisodes, known: Problem, key: Key, report: Report
    ) -> GaussianActor:
        """Alternate between collecting a batch and updating, until the budget is spent."""
        default_size = min(max(2, round(episodes.trial_count**0.5 / 2)), episodes.max_batch_size)
        batch_size = validate_integer("batch_size", self.batch_size or default_size, 2, episodes.max_batch_size)
        hyperparameters = Hyperparameters(*(getattr(self, name) for name in Hyperparameters._fields))
        state = init_training(params, key)
        while episodes.remaining:
            progress = 1 - episodes.remaining / episodes.trial_count
            experience = episodes.collect(params, batch_size)
            params, state = update_actor(params, state, experience, known, hyperparameters, progress)
            rewards, valid = jax.device_get((experience.rewards, experience.valid))
            episode_cost = -rewards.sum() / valid[:, 0].sum()
            report({"episode_cost": np.atleast_1d(episode_cost)}, 1 - episodes.remaining / episodes.trial_count)
        return params
