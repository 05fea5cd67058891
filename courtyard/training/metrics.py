"""How well a model predicts trials that it did not learn from."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard._internal.backend import jit
from courtyard.decision.estimation import is_latent, run_filter, validate_belief
from courtyard.decision.prediction import bind_model, get_model_width, is_dynamics, sample_trajectories
from courtyard.ball.sensor import Readings
from courtyard.ball.task import Task
from courtyard.protocols import Known
from courtyard.training.trial_checks import fill_actions
from courtyard.training.trials import Trials

CONTROL_START_STEP, CONTROL_HORIZON = 12, 36
ROLLOUT_COUNT = 32  # from each start, per member and noise sample


class ModelMetrics(NamedTuple):
    """A model's open-loop predictions on held-out trials: from the nudge, or from step 12 of a control task.

    Attributes:
        steps: The numbers of steps ahead. Only the last, for a model that goes straight to the ending.
        mean_error: The mean distance in metres between the mean prediction and the truth, at each of `steps`.
        median_error: The median of that distance.
        p90_error: Its 90th percentile.
        coverage: How often the truth is no farther from the mean prediction than 95 % of the model's own rollouts.
            A calibrated model gives 0.95, and a deterministic one 0.
        log_likelihood: The mean log density in nats of a true next state, or NaN if the model has none.
        predicted: The mean predicted positions at the last step, shape (trials, 2).
        true: The true ones.
    """

    steps: np.ndarray
    mean_error: np.ndarray
    median_error: np.ndarray
    p90_error: np.ndarray
    coverage: np.ndarray
    log_likelihood: float
    predicted: np.ndarray
    true: np.ndarray


def measure_model(model: Any, trials: Trials, known: Known) -> ModelMetrics:
    """Measure a model's error, calibration and log-likelihood.

    Args:
        model: Any model. It starts from the true state, or from its own belief if its states are latent.
        trials: Trials with states and readings, from `collect_trials(..., held_out=True)`.
        known: The assumed world, the task and σ.
    """
    task, trials = known.task, fill_actions(trials, known.task)
    start = task.nudge_step if isinstance(task, Task) else min(CONTROL_START_STEP, task.max_steps // 2)
    end = task.max_steps if isinstance(task, Task) else min(start + CONTROL_HORIZON, task.max_steps)
    keys = jax.random.split(jax.random.key(0), trials.trial_count)
    predicted, covered, log_densities = jax.device_get(_predict_trials(model, trials, keys, known, start, end))
    steps = np.arange(1, end - start + 1)[-predicted.shape[1] :]
    true, valid = trials.states[:, start + steps, :2], trials.valid[:, start + steps - 1]
    errors = np.where(valid, np.nan_to_num(np.linalg.norm(predicted - true, axis=-1), nan=np.finfo("f4").max), np.nan)
    median, p90 = np.nanquantile(errors, [0.5, 0.9], axis=0)
    log_likelihood = np.nan if log_densities is None else float(log_densities.mean(where=trials.valid))
    summaries = np.nanmean(errors, axis=0, dtype=float), median, p90, covered.mean(axis=0, where=valid), log_likelihood
    return ModelMetrics(steps, *summaries, predicted[valid[:, -1], -1], true[valid[:, -1], -1])


@jit
def _predict_trials(model: Any, trials: Trials, keys: Key, known: Known, start: int, end: int) -> tuple[Any, ...]:
    def predict_trial(inputs: tuple[Trials, Key]) -> tuple[Any, ...]:
        trial, key = inputs
        states = _get_start_states(model, trial, known, key, start)
        if is_dynamics(model):
            positions = sample_trajectories(model, states, trial.actions[start:end], known, key)
        else:
            positions = bind_model(model, states, known, key)(trial.nudges)[:, None]
        mean = positions.mean(axis=0)
        radius = jnp.quantile(jnp.linalg.norm(positions - mean, axis=-1), 0.95, axis=0)
        error = jnp.linalg.norm(trial.states[end + 1 - len(mean) : end + 1, :2] - mean, axis=-1)
        return mean, error <= radius, _compute_log_densities(model, trial, known)

    batch_size = max(1, 2**22 // (ROLLOUT_COUNT * get_model_width(model) * (end - start)))
    return jax.lax.map(predict_trial, (trials, keys), batch_size=min(batch_size, len(keys)))


def _get_start_states(model: Any, trial: Trials, known: Known, key: Key, start: int) -> Array:
    if not is_latent(model):
        return jnp.tile(trial.states[start], (ROLLOUT_COUNT, 1))
    positions = trial.readings[: start + 1]
    readings = Readings(positions, ~jnp.isnan(positions[:, 0]))
    return validate_belief(model, run_filter(model, readings, known, key, trial.actions[:start])).samples[
        :ROLLOUT_COUNT
    ]


def _compute_log_densities(model: Any, trial: Trials, known: Known) -> Array | None:
    """Return the log density of each true transition. An ensemble's is that of the mixture of its members."""
    if not hasattr(model, "log_likelihood") or is_latent(model):
        return None
    size = getattr(model, "ensemble_size", None)

    def evaluate_member(index: Array) -> Array:
        member = model.get_member(index) if size else model
        evaluate = jax.vmap(lambda *transition: member.log_likelihood(*transition, known))
        return evaluate(trial.states[:-1], trial.actions, trial.states[1:])

    return jax.nn.logsumexp(jax.lax.map(evaluate_member, jnp.arange(size or 1)), axis=0) - np.log(size or 1)
