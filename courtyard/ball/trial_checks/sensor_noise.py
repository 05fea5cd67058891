"""The sensor's noise, measured from recorded positions of the ball in an unknown world."""

import math
from typing import NamedTuple

import numpy as np

from courtyard.ball.world import FLOOR

MIN_SIGMA = 1e-3  # metres: a smaller noise is not told apart from rounding
_MEDIAN_ABSOLUTE_NORMAL = 0.6745


class SensorNoise(NamedTuple):
    """The readings' standard deviation in metres. A value below `low` or above `high` contradicts them."""

    estimate: float
    low: float
    high: float


def estimate_noise(positions: np.ndarray) -> float:
    """Return the noise of `positions`, shape (trials, steps, 2). Jolts, actions and contacts can only add to it."""
    return _estimate_scale(_compute_third_differences(positions, 1))


def measure_noise(readings: np.ndarray, positions: np.ndarray | None) -> SensorNoise:
    """Return the noise of `readings`, shape (trials, steps, 2), given the true `positions` if they are known."""
    errors = _compute_third_differences(readings, 1) if positions is None else (readings - positions).ravel()
    estimate = _estimate_scale(errors)
    high = estimate * _compute_margin(errors) + MIN_SIGMA if np.isfinite(errors).sum() > 3 else math.inf
    low = _estimate_white_noise(readings) if positions is None else estimate / _compute_margin(errors)
    return SensorNoise(estimate, low if low > MIN_SIGMA else 0.0, high)


def _estimate_white_noise(readings: np.ndarray) -> float:
    """Return a lower bound on the noise, or 0 if motion can explain it.

    The sensor's noise is the same at every lag, whereas the variance of motion grows at least in proportion to the
    lag. Only a ball that bounces to and fro resembles noise, so this needs one that travels, away from the walls.
    """
    readings = np.where((readings > 0.5) & (readings < np.subtract(FLOOR, 0.5)), readings, np.nan)
    short, long = (_compute_third_differences(readings, lag) for lag in (1, 3))
    if np.isfinite(long).sum() < 100:
        return 0.0
    estimate, travel = _estimate_scale(short), _estimate_scale(readings[:, 9:] - readings[:, :-9])
    is_white = _estimate_scale(long) < 1.5 * estimate and travel > 3 * estimate
    return estimate / _compute_margin(short) if is_white else 0.0


def _compute_third_differences(positions: np.ndarray, lag: int) -> np.ndarray:
    """Remove smooth motion. The result is scaled to the standard deviation of white noise in `positions`."""
    for _ in range(3):
        positions = positions[:, lag:] - positions[:, :-lag]
    return positions / math.sqrt(20)


def _estimate_scale(errors: np.ndarray) -> float:
    errors = errors[np.isfinite(errors)]
    return float(np.median(np.abs(errors))) / _MEDIAN_ABSOLUTE_NORMAL if errors.size else 0.0


def _compute_margin(errors: np.ndarray) -> float:
    """Return the factor by which a stated sigma may differ from `_estimate_scale(errors)`, sampling error included."""
    count = max(int(np.isfinite(errors).sum()), 1)
    return 2 * math.exp(8 / math.sqrt(count) + 30 / count)
