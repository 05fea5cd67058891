"""When is planning cheaper than trying? `p` is the chance that a random nudge wins, taken as equal in all launches."""

import math

import numpy as np
from numpy.typing import ArrayLike

from courtyard.ball.world import DT
from courtyard.errors import InputError


def blind_trials(p: float) -> float:
    """Return the mean number of real trials that blind search needs.

    Args:
        p: The chance that a random nudge wins.
    """
    return 1 / p if p > 0 else math.inf


def best_of_k(p: float, k: ArrayLike) -> np.ndarray:
    """Return the chance that one of `k` random nudges wins.

    Args:
        p: The chance that a random nudge wins.
        k: A budget, or an array of them.
    """
    return 1 - (1 - p) ** np.asarray(k)


def budget_for(confidence: float, p: float) -> float:
    """Return the smallest K that wins with this confidence; infinite if no nudge wins.

    Args:
        confidence: The required chance of success, between 0 and 1.
        p: The chance that a random nudge wins.
    """
    if not (0 < confidence < 1 and 0 <= p <= 1):
        raise InputError(f"confidence must lie between 0 and 1, and p from 0 to 1, not {confidence} and {p}.")
    if p in (0, 1):
        return 1 if p else math.inf
    return math.ceil(math.log1p(-confidence) / math.log1p(-p))


def break_even(k: float, p: float) -> float:
    """Return the price of a real trial, in imagined ones, above which planning beats blind search.

    Args:
        k: The planning budget.
        p: The chance that a random nudge wins.
    """
    return k * p / (1 - p) if 0 < p < 1 else math.inf


def compute_slope_error(sigma: float, reading_count: int) -> float:
    """Return the velocity error in m/s, per axis, of a line through consecutive readings.

    Args:
        sigma: The sensor's standard deviation in metres.
        reading_count: The number of readings, at least 2.
    """
    return math.sqrt(12 / (reading_count * (reading_count**2 - 1))) * sigma / DT
