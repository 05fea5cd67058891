"""One iteration of PPO: from a batch of experience to a new actor and critic."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array
lazy import optax

from courtyard._internal.arrays import Key
from courtyard._internal.backend import jit
from courtyard.policies.network import Actor, Network, Whitening
from courtyard.protocols import Problem
from courtyard.training.experience import Experience

RELATIVE_RIDGE = 0.01  # of each input's variance, where the sensor's noise is unknown
DECAY_EXPONENT = 0.6  # of the actor's learning rate, in the share of the budget that remains


class GaussianActor(eqx.Module):
    """An actor, and the standard deviation with which it explores."""

    actor: Actor
    noise: Array


class Hyperparameters(NamedTuple):
    """The options of `PPO` that an update uses. The floats are traced."""

    epochs: int
    learning_rate: float
    critic_learning_rate: float
    clip: float
    initial_noise: float
    final_noise: float
    discount: float
    gae_lambda: float


class TrainingState(NamedTuple):
    """What the updates carry besides the actor."""

    critic: Network  # predicts the return, standardised within its batch
    optimizer_state: Any
    moments: Array  # the sum of the outer products of [1, belief] over all decisions so far


@jit
def init_training(params: GaussianActor, key: Key) -> TrainingState:
    """Return the state before the first update."""
    belief_size, hidden = params.actor.network.hidden_weights.shape
    critic = Network(belief_size, hidden, 1, key)
    optimizer_state = _create_optimizer().init((params.actor.network, critic))
    return TrainingState(critic, optimizer_state, jnp.zeros((belief_size + 1, belief_size + 1)))


@jit
def update_actor(
    params: GaussianActor,
    state: TrainingState,
    experience: Experience,
    known: Problem,
    options: Hyperparameters,
    progress: float,
) -> tuple[GaussianActor, TrainingState]:
    """Learn from `experience`, which `params` collected when the share `progress` of the budget had been spent."""
    valid = experience.valid
    moments, whitening = _update_whitening(state.moments, experience, known.noise_variance)
    inputs = whitening(experience.beliefs)
    predictions, final_predictions = (
        state.critic(values)[..., 0] for values in (inputs, whitening(experience.final_beliefs))
    )
    advantages, targets = estimate_advantages(predictions, final_predictions, experience, options)
    actions = known.action_space.to_isotropic(experience.actions).reshape(*valid.shape, -1)
    old_distances = ((actions - params.actor(experience.beliefs)) ** 2).sum(axis=-1)

    def compute_loss(networks: tuple[Network, Network]) -> Array:
        actor, critic = networks
        distances = ((actions - actor(inputs)) ** 2).sum(axis=-1)
        ratios = jnp.exp(jnp.minimum((old_distances - distances) / (2 * params.noise**2), 10))
        clipped_ratios = jnp.clip(ratios, 1 / (1 + options.clip), 1 + options.clip)
        surrogate = jnp.minimum(ratios * advantages, clipped_ratios * advantages)
        # The factor `noise` keeps the gradient's scale, and so Adam's second moment, steady as exploration shrinks.
        return jnp.mean((critic(inputs)[..., 0] - targets) ** 2 - params.noise * surrogate, where=valid)

    def take_gradient_step(carry: Any, _: None) -> tuple[Any, None]:
        (actor, critic), optimizer_state = carry
        updates, optimizer_state = _create_optimizer().update(jax.grad(compute_loss)((actor, critic)), optimizer_state)
        actor_rate = options.learning_rate * params.noise * (1 - progress) ** DECAY_EXPONENT
        actor = optax.tree.add_scale(actor, -actor_rate, updates[0])
        critic = optax.tree.add_scale(critic, -options.critic_learning_rate, updates[1])
        return ((actor, critic), optimizer_state), None

    carry = (params.actor.network, state.critic), state.optimizer_state
    (network, critic), optimizer_state = jax.lax.scan(take_gradient_step, carry, length=options.epochs)[0]
    noise = jnp.asarray(options.initial_noise * (options.final_noise / options.initial_noise) ** progress, float)
    return GaussianActor(Actor(whitening, network), noise), TrainingState(critic, optimizer_state, moments)


def estimate_advantages(
    predictions: Array, final_predictions: Array, experience: Experience, options: Hyperparameters
) -> tuple[Array, Array]:
    """Return the standardised advantages and the critic's targets, shape (n, decisions).

    A truncated episode would have gone on, so it bootstraps from the critic's `final_predictions`, shape (n,).
    """
    valid, rewards, truncated = experience.valid, experience.rewards, experience.truncated
    # To standardise the critic's outputs, such an episode is continued with its mean reward.
    remaining_steps = 1 / jnp.maximum(1 - options.discount, 1 / rewards.shape[1] / 10)
    continuation = truncated * rewards.mean(axis=1) * remaining_steps
    returns = _sum_discounted(rewards.at[:, -1].add(options.discount * continuation), options.discount)
    mean, scale = returns.mean(where=valid), _estimate_scale(returns, valid)
    values = jnp.where(valid, mean + scale * predictions, 0)
    next_values = jnp.column_stack([values[:, 1:], truncated * (mean + scale * final_predictions)])
    errors = rewards + options.discount * next_values - values
    advantages = _sum_discounted(errors, options.discount * options.gae_lambda)
    standardized = (advantages - advantages.mean(where=valid)) / _estimate_scale(advantages, valid)
    return standardized, (advantages + values - mean) / scale


def _estimate_scale(values: Array, valid: Array) -> Array:
    """Return the standard deviation, with a floor that does not depend on the rewards' units."""
    return values.std(where=valid) + 1e-6 * jnp.abs(values.mean(where=valid)) + 1e-18


def _sum_discounted(values: Array, discount: float) -> Array:
    def add_step(total: Array, step_values: Array) -> tuple[Array, Array]:
        return (step_values + discount * total,) * 2

    return jax.lax.scan(add_step, jnp.zeros(len(values)), values.T, reverse=True)[1].T


def _update_whitening(moments: Array, experience: Experience, noise_variance: float | None) -> tuple[Array, Whitening]:
    rows = jnp.concatenate([experience.valid[..., None], experience.beliefs], axis=-1)
    moments += jnp.einsum("nda,ndb->ab", rows, rows)
    mean, second_moment = moments[0, 1:] / moments[0, 0], moments[1:, 1:] / moments[0, 0]
    covariance = second_moment - jnp.outer(mean, mean)
    if noise_variance is not None:
        return moments, Whitening.from_moments(mean, covariance, noise_variance)
    scale = jnp.sqrt(jnp.maximum(jnp.diag(covariance), 1e-6 * mean**2 + 1e-20))
    matrix = Whitening.from_moments(mean, covariance / scale / scale[:, None], RELATIVE_RIDGE).matrix
    return moments, Whitening(mean, matrix / scale[:, None])


def _create_optimizer() -> Any:
    return optax.scale_by_adam(b1=0.2, b2=0.99)  # momentum would carry the actor beyond the clipped region
