"""95 % intervals for a share or a mean, and for a paired difference of either."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import bdtr, stdtr, stdtrit

from courtyard.errors import InputError

Z = 1.959963984540054


class Difference(NamedTuple):
    """A paired difference in success or in return.

    Attributes:
        difference: The first mean minus the second.
        low: The lower end of its 95 % interval: Bonett and Price's for success, and Student's for returns.
        high: The upper end.
        p_value: Two-sided: from the exact sign test for success, and from the paired t-test for returns.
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


def compute_mean_interval(mean: np.ndarray, mean_square: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return Student's interval for the mean of `count` values; NaN for one value."""
    half = stdtrit(count - 1, 0.975) * _compute_standard_error(mean, mean_square, count)
    return mean - half, mean + half


def compute_mean_difference(mean: np.ndarray, mean_square: np.ndarray, count: int) -> Difference:
    """Return the difference from the first two moments of `count` paired differences."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(mean == 0, 0, np.abs(mean) / _compute_standard_error(mean, mean_square, count))
    return Difference(mean, *compute_mean_interval(mean, mean_square, count), 2 * stdtr(count - 1, -statistic))


def compare(first_wins: ArrayLike, second_wins: ArrayLike) -> Difference:
    """Compare the success of two settings on the same launches.

    Args:
        first_wins: Whether the first won each launch, such as `outcomes["success"]`, shape (launches,).
        second_wins: The same for the second.
    """
    first, second = _validate_pair(first_wins, second_wins)
    for name, wins in (("first_wins", first), ("second_wins", second)):
        for value in wins[~np.isin(wins, (0, 1))][:1]:
            raise InputError(f"{name} must be boolean, got {value:g}. For returns, use compare_returns.")
    return compute_paired_difference((first > second).sum(), (second > first).sum(), first.size)


def compare_returns(first_returns: ArrayLike, second_returns: ArrayLike) -> Difference:
    """Compare the returns of two settings on the same launches.

    Args:
        first_returns: The first's return in each launch, such as `outcomes["return"]`, shape (launches,).
        second_returns: The same for the second.
    """
    differences = np.subtract(*_validate_pair(first_returns, second_returns))
    return compute_mean_difference(differences.mean(), (differences**2).mean(), differences.size)


def _validate_pair(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(first, float), np.asarray(second, float)
    if first.shape != second.shape or first.ndim != 1 or not first.size:
        raise InputError(f"A comparison needs the same launches twice, not shapes {first.shape} and {second.shape}.")
    return first, second


def _compute_standard_error(mean: np.ndarray, mean_square: np.ndarray, count: int) -> np.ndarray:
    return np.sqrt(np.maximum(mean_square - mean**2, 0) / max(count - 1, 1))
