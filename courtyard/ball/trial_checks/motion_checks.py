"""Checks on trials of the ball: units, the order of columns, and whether the arrays agree with each other.

The trials' world is unknown here, so each check holds for any friction, restitution, wind, jolt, curtain and posts.
"""

import numpy as np

from courtyard.ball.task import AnyTask
from courtyard.ball.trial_checks.action_response import find_action_mismatch
from courtyard.ball.trial_checks.sensor_noise import MIN_SIGMA, SensorNoise, estimate_noise, measure_noise
from courtyard.ball.world import DT, FLOOR
from courtyard.errors import InputError
from courtyard.training.trials import Trials


def validate_motion(trials: Trials, task: AnyTask, source: str) -> float:
    """Check trials that have `actions` and `valid`. Return the estimated sigma of their readings, or 0 without any."""
    is_recorded = np.insert(trials.valid, 0, trials.valid[:, 0], axis=1)[..., None]
    positions = {
        name: np.where(is_recorded, values[..., :2], np.nan).astype(float)
        for name, values in (("states", trials.states), ("readings", trials.readings))
        if values is not None
    }
    sigma = 0.0
    if trials.states is not None:
        _validate_states(trials, source)
    if trials.readings is not None:
        sigma = _validate_readings(positions["readings"], positions.get("states"), trials.sigma, task, source)
    name, values = next(iter(positions.items()))
    if mismatch := find_action_mismatch(values, trials.actions, estimate_noise(values)):
        actions = "actions" if trials.nudges is None else "nudges"
        raise InputError(
            f"{actions} in {source} does not match the motion in {name}, which fits {actions} {mismatch}. It must hold "
            f"the impulses (x, y) in m/s, not in units of the limit, and {name} must be in metres with the columns "
            "(x, y) first. An impulse follows the position of the same index, and a nudge that of index nudge_step."
        )
    return sigma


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
    is_interior = (np.abs(after[:, :2] - np.divide(FLOOR, 2)) < np.divide(FLOOR, 2) - 0.5).all(axis=1)
    if not is_interior.any():
        return
    excess = (mean - np.clip(mean, np.minimum(first, last), np.maximum(first, last)))[is_interior]
    drift = np.median((mean - last)[is_interior], axis=0)  # under a high friction, wind adds this to every step
    tolerance = 0.01 + 0.2 * np.maximum(np.abs(first), np.abs(last))[is_interior]
    is_mismatch = (np.minimum(np.abs(excess), np.abs((mean - last)[is_interior] - drift)) > tolerance).any(axis=1)
    if is_mismatch.sum() > 0.7 * len(is_mismatch) + 10:
        raise InputError(
            f"states in {source} has velocities that do not match its changes of position. It must have the columns "
            f"(x, y, vx, vy) in metres and m/s, with one row every {DT:g} s."
        )


def _validate_readings(
    readings: np.ndarray, positions: np.ndarray | None, sigmas: np.ndarray | None, task: AnyTask, source: str
) -> float:
    """Return the estimated standard deviation of `readings`. `positions` are the true ones, if they are known."""
    visible = readings[~np.isnan(readings).any(axis=-1)]
    if not visible.size:
        return 0.0
    _reject_placeholder(visible, source)
    noise = measure_noise(readings, positions)
    if sigmas is not None:
        _validate_sigma(sigmas, noise, source)
    sigma = noise.estimate + 0.1 * noise.high if sigmas is None else float(sigmas.max())
    centre = np.median(visible, axis=0, keepdims=True)
    _require_on_floor("readings", centre, 0.3 + 6 * sigma / len(visible) ** 0.5, source, "(x, y)")
    _require_on_floor("readings", visible, 0.3 + 5 * sigma, source, f"(x, y) and a noise of sigma={sigma:.3g}")
    starts = readings[~np.isnan(readings[:, 0]).any(axis=-1), 0]
    low, high = np.array([task.launcher.x, task.launcher.y]).T
    if starts.size and (np.abs(starts - np.clip(starts, low, high)) > 0.2 + 5 * sigma).any(axis=1).mean() > 0.5:
        raise InputError(
            f"readings in {source} starts away from the task's launcher, such as at {starts[0].round(2).tolist()}. It "
            "must be in metres with the columns (x, y), and launcher must describe the trials' start."
        )
    if (noise.low if sigmas is None else sigmas.min()) > MIN_SIGMA:
        _reject_repeats(readings, source)
    return noise.estimate


def _validate_sigma(sigmas: np.ndarray, noise: SensorNoise, source: str) -> None:
    if sigmas.max() < noise.low or sigmas.min() > noise.high:
        raise InputError(
            f"sigma in {source} is {np.median(sigmas):.3g}, but readings in it has a noise of about "
            f"{noise.estimate:.2g}. Both must be in metres, with the columns (x, y) in readings. sigma is a standard "
            "deviation, and is estimated if it is absent."
        )


def _reject_placeholder(visible: np.ndarray, source: str) -> None:
    """Refuse a recurring point off the floor. Only noise leads there, and noise favours no single point."""
    is_outside = ((visible <= 0) | (visible >= FLOOR)).any(axis=1)
    points, counts = np.unique(visible[is_outside], axis=0, return_counts=True)
    second_count, first_count = np.sort(np.append(counts, [0, 0]))[-2:]
    if first_count > 2 * second_count + 1 and (first_count > 8 or not points[counts.argmax()].any()):
        raise InputError(
            f"readings in {source} holds {points[counts.argmax()].tolist()}, where the ball cannot be, {first_count} "
            "times. It must be in metres, and NaN where the ball is hidden."
        )


def _reject_repeats(readings: np.ndarray, source: str) -> None:
    """Refuse noisy readings that repeat. Rounded ones repeat by chance, but more often in one coordinate alone."""
    equal_counts = (np.diff(readings, axis=1) == 0).sum(axis=-1)
    if (repeat_count := (equal_counts == 2).sum()) > 3 * (equal_counts == 1).sum() + 5:
        raise InputError(
            f"readings in {source} is noisy, but repeats the previous reading exactly {repeat_count} times. It must be "
            "NaN where the ball is hidden, and valid must be false after an episode's end."
        )
