"""How well a model predicts trials that it did not learn from."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key, Tree
from courtyard._internal.backend import jit
from courtyard._internal.trees import flatten, get_rows, repeat_rows
from courtyard.decision.observer import Observer, estimate_belief
from courtyard.decision.roles import can_filter, resolve_estimator, resolve_model
from courtyard.decision.world_model import WorldModel, sample_trajectories
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.trial_checks import fill_actions
from courtyard.training.trials import Trials

START_STEP, HORIZON = 12, 36  # where an episode has several decisions
ROLLOUT_COUNT = 32  # from each start, per member and noise sample
MIN_SPREAD = 1e-5  # rollouts closer than this are equal but for rounding


class ModelMetrics(NamedTuple):
    """A model's open-loop predictions on held-out trials: from the nudge, or else from step 12.

    Attributes:
        steps: The numbers of steps ahead. Only the last, for a model that goes straight to the ending.
        mean_error: The mean distance between the mean prediction and the truth, at each of `steps`.
        median_error: The median of that distance.
        p90_error: Its 90th percentile.
        coverage: How often the truth is no farther from the mean prediction than 95 % of the model's own rollouts.
            A calibrated model gives 0.95. It is NaN for a deterministic one.
        log_likelihood: The mean log density in nats of a true next state, or NaN if the model has none.
        predicted: The mean predictions at the last step, shape (trials, size).
        true: The true values.
        quantity: What is compared: "position" in metres in the courtyard, and "state" elsewhere. For latent states
            that cannot be decoded to those, "reading" if the model has `decode_reading`, and else "reward".
    """

    steps: np.ndarray
    mean_error: np.ndarray
    median_error: np.ndarray
    p90_error: np.ndarray
    coverage: np.ndarray
    log_likelihood: float
    predicted: np.ndarray
    true: np.ndarray
    quantity: str = "position"


def measure_model(model: Any, trials: Trials, known: Problem) -> ModelMetrics | None:
    """Measure a model's error, calibration and log-likelihood; None if it predicts nothing that the trials record.

    Args:
        model: Any model. It starts from the true state, or from its own belief if its states are latent.
        trials: From `collect_trials(..., held_out=True)`.
        known: The assumed problem, such as `experiment.create_problem(sigma)`.
    """
    if trials.states is None or trials.readings is None:
        raise InputError("measure_model needs trials with states and readings.")
    trials, schedule = fill_actions(trials, known), known.schedule
    lengths = trials.valid.sum(axis=1)
    start = schedule.first_step if schedule.is_one_shot else min(START_STEP, int(np.median(lengths)) // 2)
    end = schedule.step_count if schedule.is_one_shot else min(start + HORIZON, int(lengths.max()))
    observer = resolve_estimator(model, has_free_layout=True) if can_filter(model) else None
    keys = jax.random.split(jax.random.key(0), trials.trial_count)
    inputs = resolve_model(known.specialize(model)), observer, trials, keys, known, start, end
    predictions, log_densities = jax.device_get(_predict_trials(*inputs))
    for quantity, (predicted, true, radius) in predictions.items():
        steps = np.arange(1, end - start + 1)[-predicted.shape[1] :]
        valid = trials.valid[:, start + steps - 1] & np.isfinite(true).all(axis=-1)
        distances = np.nan_to_num(np.linalg.norm(predicted - true, axis=-1), nan=np.finfo("f4").max)
        errors = np.where(valid, distances, np.nan)
        coverage = np.where((radius > MIN_SPREAD).any(axis=0), (errors <= radius).mean(axis=0, where=valid), np.nan)
        log_likelihood = np.nan if log_densities is None else float(log_densities.mean(where=trials.valid))
        mean, (median, p90) = np.nanmean(errors, axis=0, dtype=float), np.nanquantile(errors, [0.5, 0.9], axis=0)
        last = predicted[valid[:, -1], -1], true[valid[:, -1], -1]
        return ModelMetrics(steps, mean, median, p90, coverage, log_likelihood, *last, quantity)
    return None


@jit
def _predict_trials(
    model: WorldModel, observer: Observer | None, trials: Trials, keys: Key, known: Any, start: int, end: int
) -> tuple[dict[str, Any], Array | None]:
    """Return the mean prediction, the truth and the radius of 95 % of the rollouts, under the quantity's name."""

    def predict_trial(inputs: tuple[Trials, Key]) -> tuple[Any, ...]:
        trial, key = inputs
        states = repeat_rows(get_rows(trial.states, slice(start, start + 1)), ROLLOUT_COUNT)
        if observer:
            readings = known.decode_readings(get_rows(trial.readings, slice(start + 1)))
            belief = estimate_belief(observer, readings, known, key, trial.actions[:start])
            states = states if model.is_physical(belief.mean, known) else get_rows(belief.samples, slice(ROLLOUT_COUNT))
            states = repeat_rows(states, ROLLOUT_COUNT) if len(jax.tree.leaves(states)[0]) == 1 else states
        predictions = {}
        for quantity, (rollouts, true) in _predict_quantity(model, states, trial, known, key, start, end).items():
            mean = rollouts.mean(axis=0)
            radius = jnp.quantile(jnp.linalg.norm(rollouts - mean, axis=-1), 0.95, axis=0)
            predictions[quantity] = mean, true[-len(mean) :], radius
        has_density = model.has.log_likelihood and model.is_physical(get_rows(states, 0), known)
        return predictions, _compute_log_densities(model, trial, known) if has_density else None

    batch_size = max(1, 2**22 // (ROLLOUT_COUNT * model.width * known.state_width * (end - start)))
    return jax.lax.map(predict_trial, (trials, keys), batch_size=min(batch_size, len(keys)))


def _predict_quantity(
    model: WorldModel, states: Tree, trial: Trials, known: Any, key: Key, start: int, end: int
) -> dict[str, tuple[Array, Array]]:
    """Return the rollouts of the first quantity that the model predicts, shape (n, steps, size), and the truth."""
    true_states, true_readings = get_rows((trial.states, trial.readings), slice(start + 1, end + 1))
    name, true_positions = "position" if known.has_positions else "state", jax.vmap(known.get_position)(true_states)
    if not model.is_one_step:
        predict = jax.vmap(lambda state, key: jnp.atleast_2d(model.component(state, trial.nudges, known, key)))
        return {name: (predict(states, jax.random.split(key, ROLLOUT_COUNT)).reshape(-1, 1, 2), true_positions)}
    ending_index = known.max_steps - 1 - start if known.schedule.has_ending else None
    rollouts = sample_trajectories(model, states, trial.actions[start:end], known, key, ending_index)
    if rollouts.positions is not None:
        return {name: (rollouts.positions, true_positions)}
    if model.has.decode_reading:
        decode = jax.vmap(jax.vmap(lambda state: flatten(model.component.decode_reading(state))))
        return {"reading": (decode(rollouts.states), jax.vmap(flatten)(true_readings))}
    if rollouts.rewards is not None and trial.rewards is not None:
        return {"reward": (rollouts.rewards[..., None], trial.rewards[start:end, None])}
    return {}


def _compute_log_densities(model: WorldModel, trial: Trials, known: Problem) -> Array:
    """Return the log density of each true transition. An ensemble's is that of the mixture of its members."""
    size = model.has.ensemble_size or 1

    def evaluate_member(index: Array) -> Array:
        evaluate = jax.vmap(lambda *transition: model.get_member(index).component.log_likelihood(*transition, known))
        return evaluate(get_rows(trial.states, np.s_[:-1]), trial.actions, get_rows(trial.states, np.s_[1:]))

    return jax.nn.logsumexp(jax.lax.map(evaluate_member, jnp.arange(size)), axis=0) - np.log(size)
