"""95 % intervals for a share, and for a paired difference of shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import bdtr

from courtyard.errors import InputError

Z = 1.959963984540054


class Difference(NamedTuple):
    """A paired difference in success.

    Attributes:
        difference: The first share minus the second.
        low: The lower end of Bonett and Price's 95 % interval.
        high: The upper end.
        p_value: From the exact, two-sided sign test.
    """

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray


def compute_wilson_interval(wins: ArrayLike, launches: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's interval for a whole table at once; scipy's takes one count per call."""
    wins, launches = np.asarray(wins, float), np.asarray(launches, float)
    centre, half = wins + Z**2 / 2, Z * np.sqrt(wins * (launches - wins) / launches + Z**2 / 4)
    low, high = (centre - half) / (launches + Z**2), (centre + half) / (launches + Z**2)
    return np.where(wins == 0, 0.0, low), np.where(wins == launches, 1.0, high)


def compute_paired_difference(only_first: ArrayLike, only_second: ArrayLike, launches: int) -> Difference:
    """Return the difference from the numbers of launches that just one of two settings won."""
    first, second = np.asarray(only_first, int), np.asarray(only_second, int)
    centre = (first - second) / (launches + 2)
    half = Z * np.sqrt(((first + second + 2) / (launches + 2) - centre**2) / (launches + 2))
    p_value = np.minimum(2 * bdtr(np.minimum(first, second), first + second, 0.5), 1)
    return Difference((first - second) / launches, np.maximum(centre - half, -1), np.minimum(centre + half, 1), p_value)


def compare(first_wins: ArrayLike, second_wins: ArrayLike) -> Difference:
    """Compare two settings on the same launches.

    Args:
        first_wins: Whether the first won each launch, such as `outcomes["success"]`, shape (launches,).
        second_wins: The same for the second.
    """
    if not all(np.isin(wins, (0, 1)).all() for wins in (first_wins, second_wins)):
        raise InputError('A comparison takes wins and losses, such as outcomes["success"], not other numbers.')
    first, second = np.asarray(first_wins, bool), np.asarray(second_wins, bool)
    if first.shape != second.shape or first.ndim != 1 or not first.size:
        raise InputError(f"A comparison needs the same launches twice, not shapes {first.shape} and {second.shape}.")
    return compute_paired_difference((first & ~second).sum(), (second & ~first).sum(), first.size)
