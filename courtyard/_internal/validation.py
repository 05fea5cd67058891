"""Argument checks. Each returns its value in the form that compiled code expects, or raises `ArgumentError`."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np

from courtyard._internal.rng import Seed
from courtyard.errors import ArgumentError

MAX_LAUNCHES = 50_000_000  # the lesson's generator repeats after 78 million launches
MAX_K = 5_000_000
MAX_BUDGETS = 10_000
MAX_STEPS = 10_000
MAX_TRIALS = 100_000
MAX_SEED = 2**32 - 1


def has_tracer(tree: Any) -> bool:
    """Return whether any leaf of `tree` is being traced by a JAX transformation."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def validate_number(name: str, value: Any, low: float, high: float, *, above: bool = False) -> float:
    """Return `value` as a float from `low` (excluded if `above`) to `high`. A scalar tracer passes unchecked."""
    if getattr(value, "shape", None) == ():
        if has_tracer(value):
            return value
        value = value.item()
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high) or (above and value == low):
        raise ArgumentError(name, value, f"a number {f'above {low:g}, up' if above else f'from {low:g}'} to {high:g}")
    return float(value)


def validate_numbers(name: str, values: Any, **ranges: tuple[float, float]) -> tuple[Any, ...]:
    """Return a list of numbers as a tuple, given each element's name and inclusive range."""
    if not is_list(values) or len(values) != len(ranges):
        raise ArgumentError(name, values, f"a list [{', '.join(ranges)}]")
    try:
        return tuple(validate_number(part, value, *ranges[part]) for part, value in zip(ranges, values, strict=True))
    except ArgumentError as error:
        requirement = f"a list [{', '.join(ranges)}] in which {error.argument} is {error.requirement}"
        raise ArgumentError(name, values, requirement) from None


def validate_interval(name: str, values: Any, low: float, high: float) -> tuple[Any, Any]:
    """Return `values` as an ordered pair of numbers from `low` to `high`."""
    start, end = validate_numbers(name, values, low=(low, high), high=(low, high))
    if not has_tracer((start, end)) and start > end:
        raise ArgumentError(name, values, "a list [low, high] in which low is at most high")
    return start, end


def validate_integer(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. An integral float such as 1e6 is accepted."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise ArgumentError(name, value, f"a whole number from {low:,} to {high:,}")
    return int(value)


def validate_boolean(name: str, value: Any) -> bool:
    """Return `value` if it is a bool."""
    if not isinstance(value, bool):
        raise ArgumentError(name, value, "true or false")
    return value


def is_list(value: Any) -> bool:
    """Return whether `value` is an array with an axis, or a sequence other than a string."""
    return getattr(value, "ndim", 0) > 0 or (isinstance(value, Sequence) and not isinstance(value, str))


def validate_list(name: str, value: Any) -> list[Any]:
    """Return one value, or a non-empty sequence, as a list."""
    values = list(value) if is_list(value) else [value]
    if not values:
        raise ArgumentError(name, value, "one value or a list of at least one")
    return values


def validate_sigma(sigma: Any, name: str = "sigma") -> float:
    """Return the sensor's standard deviation in metres."""
    return validate_number(name, sigma, 0, 100) + 0.0  # adding zero turns −0.0 into 0.0


def validate_seed(seed: Any) -> Seed:
    """Return "lesson" or an unsigned 32-bit integer."""
    if isinstance(seed, str) and seed != "lesson":
        raise ArgumentError("seed", seed, "lesson or a whole number")
    return "lesson" if seed == "lesson" else validate_integer("seed", seed, 0, MAX_SEED)


def validate_budgets(k: Any) -> tuple[int, ...]:
    """Return sorted budgets: a list's own, or every one up to a number, thinned to 16 per doubling above 512."""
    given = sorted({validate_integer("k", budget, 1, MAX_K) for budget in validate_list("k", k)})
    if len(given) > MAX_BUDGETS:
        raise ArgumentError("k", len(given), f"a list whose length is at most {MAX_BUDGETS:,}")
    if is_list(k):
        return tuple(given)
    thinned = np.round(2 ** np.arange(9, np.log2(given[0]), 1 / 16)).astype(int).tolist()
    return tuple(sorted({*range(1, min(given[0], 512) + 1), *thinned, given[0]}))
