"""The training objective of the latent model: filter the readings, then predict later ones open loop."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from courtyard._internal.arrays import Key, Scalar, compute_norm
from courtyard.ball.models.latent_network import Gaussian, LatentNetwork
from courtyard.ball.problem import Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.task import AnyTask, Task
from courtyard.training.trials import Trials

ROLLOUTS_PER_BATCH = 32
ROLLOUTS_PER_CONTROL_TRIAL = 4  # they share one pass of the filter
CONTROL_HORIZON = 16
# The scored part of a rollout grows from MIN_HORIZON steps to all of it between these shares of the training.
CURRICULUM, MIN_HORIZON = (0.05, 0.4), 8
ERROR_SCALE = 0.22  # metres; the Cauchy loss treats larger errors as outliers
FILTER_WEIGHT = 0.3
NOISE_PENALTY = 0.01
MIN_PENALIZED_NOISE_BIAS = -0.5  # further down, the noise would have no gradient to recover with


class TrialSequence(NamedTuple):
    """One trial as the latent model sees it. `actions[t]` follows reading t."""

    readings: Readings  # zero where hidden or past the trial's end
    actions: Float[Array, "steps 2"]
    is_decision: Bool[Array, " filtered_steps"]  # whether an agent acts after each reading, up to the last such one


def create_dataset(trials: Trials, task: AnyTask) -> TrialSequence:
    """Return one sequence per trial, along the first axis."""
    visible = ~jnp.isnan(trials.readings[..., 0]) & jnp.concatenate([trials.valid[:, :1], trials.valid], axis=1)
    is_decision = trials.valid
    if isinstance(task, Task):
        is_decision = is_decision[:, : task.nudge_step + 1].at[:, :-1].set(False)
    return TrialSequence(
        Readings(jnp.where(visible[..., None], trials.readings, 0), visible), trials.actions, is_decision
    )


def compute_batch_loss(
    network: LatentNetwork, data: tuple[TrialSequence, Courtyard, Scalar], key: Key, progress: Array
) -> Array:
    """Return the loss on random trials. `data` holds the dataset, what is known, and the weight of the L1 penalty."""
    dataset, known, sparsity = data
    is_nudge_task = isinstance(known.task, Task)
    horizon, rollout_count = (known.task.horizon, 1) if is_nudge_task else (CONTROL_HORIZON, ROLLOUTS_PER_CONTROL_TRIAL)
    # Short rollouts come first, so that the model learns free flight before bounces.
    is_scored = jnp.arange(horizon) < jnp.interp(progress, jnp.array(CURRICULUM), jnp.array([MIN_HORIZON, horizon]))

    def compute_trial_loss(index: Array, keys: Key) -> Array:
        sequence = jax.tree.map(lambda values: values[index], dataset)
        beliefs, filter_loss = _filter_sequence(network, sequence, known.sigma)

        def compute_loss_from_random_start(key: Key) -> Array:
            start_key, rollout_key = jax.random.split(key)
            start = jax.random.categorical(start_key, jnp.where(sequence.is_decision, 0.0, -jnp.inf))
            steps = start + jnp.arange(horizon)
            later = jax.tree.map(lambda values: values.at[steps + 1].get(mode="fill", fill_value=0), sequence.readings)
            belief, actions = jax.tree.map(lambda values: values[start], beliefs), sequence.actions[steps]
            targets = Readings(later.positions, later.visible & is_scored)
            return _compute_rollout_loss(network, belief, actions, targets, known.sigma, rollout_key)

        return FILTER_WEIGHT * filter_loss + jax.vmap(compute_loss_from_random_start)(keys).mean()

    index_key, rollout_key = jax.random.split(key)
    keys = jax.random.split(rollout_key, (ROLLOUTS_PER_BATCH // rollout_count, rollout_count))
    is_recorded = dataset.is_decision.any(axis=1)  # the rows reserved for later rounds come last
    indices = jax.random.randint(index_key, (len(keys),), 0, is_recorded.sum())
    penalty = _compute_penalty(network, is_nudge_task, sparsity, progress)
    return jax.vmap(compute_trial_loss)(indices, keys).mean() + penalty


def _filter_sequence(network: LatentNetwork, sequence: TrialSequence, sigma: Scalar) -> tuple[Gaussian, Array]:
    """Return the belief after each reading up to the last decision, and their mean negative log-likelihood."""

    def update(prior: Gaussian, inputs: tuple[Readings, Array]) -> tuple[Gaussian, tuple[Gaussian, Array]]:
        posterior, loss = network.correct(prior, inputs[0], sigma)
        return network.predict(posterior, inputs[1]), (posterior, loss)

    inputs = jax.tree.map(lambda values: values[: len(sequence.is_decision)], (sequence.readings, sequence.actions))
    beliefs, losses = jax.lax.scan(update, network.get_prior(), inputs)[1]
    return beliefs, _average_visible(losses, inputs[0])


def _compute_rollout_loss(
    network: LatentNetwork, belief: Gaussian, actions: Array, targets: Readings, sigma: Scalar, key: Key
) -> Array:
    """Score one noiseless rollout for accuracy, and two sampled ones for calibration.

    The energy score of the samples is a proper scoring rule: it is least when they are distributed like the readings.
    """
    belief_key, process_key, sensor_key = jax.random.split(key, 3)
    states = jnp.concatenate([belief.mean[None], belief.sample(belief_key, 2)])
    process_noise = jax.random.normal(process_key, (len(actions), 2, len(belief.mean)))

    def advance(states: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        means, scales = jax.vmap(network.transition, (0, None))(states, inputs[0])
        return (means + scales * inputs[1],) * 2

    _, paths = jax.lax.scan(advance, states, (actions, jnp.pad(process_noise, ((0, 0), (1, 0), (0, 0)))))
    errors = jax.vmap(jax.vmap(network.decode), out_axes=1)(paths) - targets.positions
    first, second = errors[1:] + sigma * jax.random.normal(sensor_key, errors[1:].shape)
    cauchy_loss = jnp.log1p((errors[0] ** 2).sum(axis=1) / ERROR_SCALE**2)
    energy_score = (compute_norm(*first.T) + compute_norm(*second.T) - compute_norm(*(first - second).T)) / 2
    return _average_visible(cauchy_loss + energy_score, targets)


def _compute_penalty(network: LatentNetwork, is_nudge_task: bool, sparsity: Scalar, progress: Array) -> Array:
    """Penalise one of the two ReLU layers, since both could explain a bounce, and penalise the process noise.

    After a single nudge, a decoder that folds the plane at the walls is exact, and keeps long rollouts linear. With an
    action at every step, the fold would have to mirror the actions too, so the transition learns the bounce instead.

    While the learning rate is high, process noise grows to cover the weights' own fluctuation. The term that grows
    with `progress` removes whatever the readings do not support, which would make the agent underconfident.
    """
    layers = [network.transition_output, network.noise_output] if is_nudge_task else [network.decoder_output]
    l1_norm = sum(jnp.abs(weights).sum() for weights in layers)
    return (
        sparsity * l1_norm
        + NOISE_PENALTY * progress**2 * jax.nn.relu(network.noise_bias - MIN_PENALIZED_NOISE_BIAS).sum()
    )


def _average_visible(values: Array, readings: Readings) -> Array:
    return (values * readings.visible).sum() / jnp.maximum(readings.visible.sum(), 1)
