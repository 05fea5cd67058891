"""Checks on trials that a user supplies: shapes, units and the order of columns."""

from typing import Any

import numpy as np

from courtyard._internal.validation import MAX_TRIALS, validate_integer
from courtyard.ball.task import AnyTask, Task
from courtyard.ball.world import DT, FLOOR
from courtyard.errors import InputError
from courtyard.training.trials import Trials

MAX_TRIAL_STEPS = 20_000_000
_MEDIAN_ABSOLUTE_NORMAL = 0.6745


def validate_trial_count(count: Any, task: AnyTask, max_trial_steps: int = MAX_TRIAL_STEPS, name: str = "count") -> int:
    """Return `count` if that many trials of `task` have at most `max_trial_steps` steps."""
    return validate_integer(name, count, 1, min(MAX_TRIALS, max_trial_steps // (task.max_steps + 1)))


def validate_trials(trials: Trials, task: AnyTask, source: str = "the trials") -> Trials:
    """Return `trials` in float32, with `sigma` if there are readings. `source` names them in errors."""
    required = "nudges" if isinstance(task, Task) else "actions"
    if getattr(trials, required) is None or (trials.states is None and trials.readings is None):
        present = ", ".join(name for name, values in trials._asdict().items() if values is not None) or "none of these"
        raise InputError(f"{source} must hold {required}, and states or readings. It holds: {present}.")
    count = (*np.shape(getattr(trials, required)), 0)[0]
    count = validate_trial_count(count, task, name=f"the number of {required} in {source}")
    if np.ndim(trials.sigma) == 0 and trials.sigma is not None:
        trials = trials._replace(sigma=np.full(count, trials.sigma))
    steps = task.max_steps
    shapes = (count, 2), (count, steps + 1, 4), (count, steps + 1, 2), (count,), (count, steps, 2), (count, steps)
    trials = Trials(*(_validate_array(*item, source) for item in zip(Trials._fields, trials, shapes, strict=True)))
    sample = fill_actions(trials.first(1000), task)
    if trials.states is not None:
        _validate_states(sample, source)
    if trials.readings is None:
        return trials
    sigma = _validate_readings(sample, task, source)
    return trials._replace(sigma=np.full(count, sigma, np.float32)) if trials.sigma is None else trials


def fill_actions(trials: Trials, task: AnyTask) -> Trials:
    """Return `trials` with `actions` and `valid`, which the nudge task's trials leave implicit."""
    shape = trials.trial_count, task.max_steps
    if isinstance(task, Task):
        actions = np.zeros((*shape, 2), np.float32)
        actions[:, task.nudge_step] = trials.nudges
        trials = trials._replace(actions=actions)
    return trials._replace(valid=np.ones(shape, bool) if trials.valid is None else trials.valid)


def _validate_array(name: str, values: Any, shape: tuple[int, ...], source: str) -> np.ndarray | None:
    if values is None:
        return None
    values = np.asarray(values)
    if values.shape != shape or values.dtype.kind not in "fiub":
        raise InputError(
            f"{name} in {source} must be numbers of shape {shape}, not {values.dtype} of shape {values.shape}. A trial "
            "has nudge_step + coast_steps + 2 states, or max_steps + 1 in a control task."
        )
    invalid = np.isinf(values) if name == "readings" else ~np.isfinite(values) | ((name == "sigma") & (values < 0))
    if invalid.any():
        raise InputError(f"{name} in {source} holds {values[invalid][0]} at index {np.argwhere(invalid)[0].tolist()}.")
    return values.astype(bool if name == "valid" else np.float32)


def _require_on_floor(name: str, positions: np.ndarray, margin: float, source: str, layout: str) -> None:
    outside = ((positions < -margin) | (positions > np.add(FLOOR, margin))).any(axis=1)
    if outside.mean() > 0.01:
        x, y = positions[outside][0]
        raise InputError(
            f"{name} in {source} lies off the {FLOOR[0]:g} × {FLOOR[1]:g} m "
            f"floor, as at ({x:.3g}, {y:.3g}). It must be in metres, with the columns {layout}."
        )


def _validate_states(trials: Trials, source: str) -> None:
    before, after, actions = (
        rows[trials.valid] for rows in (trials.states[:, :-1], trials.states[:, 1:], trials.actions)
    )
    _require_on_floor("states", before[:, :2], 0.5, source, "(x, y, vx, vy)")
    # Whatever the friction, the mean velocity of a step without a contact lies between its first and its last.
    first, last, mean = before[:, 2:] + actions, after[:, 2:], (after[:, :2] - before[:, :2]) / DT
    excess = np.abs(mean - np.clip(mean, np.minimum(first, last), np.maximum(first, last)))
    is_mismatch = (excess > 0.01 + 0.2 * np.maximum(np.abs(first), np.abs(last))).any(axis=1)
    is_interior = (np.abs(after[:, :2] - np.divide(FLOOR, 2)) < np.divide(FLOOR, 2) - 0.5).all(axis=1)
    if is_mismatch[is_interior].sum() > 0.7 * is_interior.sum() + 10:
        raise InputError(
            f"states in {source} has velocities that do not match its changes of position. It must have the columns "
            f"(x, y, vx, vy) in metres and m/s, with one row every {DT:g} s."
        )
    # Where friction and wind change the velocity little within a step, the motion shows each action.
    deviations, sizes = np.hypot(*(mean - first).T), np.hypot(*actions.T)
    is_gentle, acted = np.median(deviations) < 0.1 * np.median(np.hypot(*first.T)), sizes > 0.5
    if is_gentle and acted.sum() > 2 and np.quantile(deviations[acted] / sizes[acted], 0.25) > 0.5:
        name = "actions" if trials.nudges is None else "nudges"
        raise InputError(f"{name} in {source} does not match the motion in states. Both must be in metres and m/s.")


def _validate_readings(trials: Trials, task: AnyTask, source: str) -> float:
    """Return the estimated standard deviation of the readings."""
    readings = np.where(np.insert(trials.valid, 0, trials.valid[:, 0], axis=1)[..., None], trials.readings, np.nan)
    visible = ~np.isnan(readings).any(axis=-1)
    if not visible.any():
        raise InputError(f"readings in {source} is NaN everywhere, so there is nothing to learn from.")
    # Third differences remove the motion, and multiply the noise's variance by 20.
    differences = np.abs(np.diff(readings, 3, axis=1)) / 20**0.5
    estimate = float(np.nanmedian(differences)) / _MEDIAN_ABSOLUTE_NORMAL if np.isfinite(differences).any() else 0.0
    sigma = estimate if trials.sigma is None else float(trials.sigma.max())
    centre = np.median(readings[visible], axis=0, keepdims=True)
    _require_on_floor("readings", centre, 0.3 + 6 * sigma / visible.sum() ** 0.5, source, "(x, y)")
    _require_on_floor("readings", readings[visible], 0.3 + 5 * sigma, source, "(x, y)")
    starts = readings[:, 0][visible[:, 0]]
    low, high = np.array([task.launcher.x, task.launcher.y]).T
    if starts.size and (np.abs(starts - np.clip(starts, low, high)) > 0.2 + 5 * sigma).any(axis=1).mean() > 0.5:
        raise InputError(
            f"readings in {source} starts away from the task's launcher, such as at {starts[0].round(2).tolist()}. It "
            "must be in metres with the columns (x, y), and launcher must describe the trials' start."
        )
    return estimate
