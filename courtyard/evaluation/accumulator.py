"""Running sums of named columns, whose size does not grow with the launches, and the curve that they give."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from courtyard.evaluation.statistics import (
    Difference,
    compute_mean_difference,
    compute_mean_interval,
    compute_paired_difference,
    compute_wilson_interval,
)

CLAIM_BINS = 10


class Curve(NamedTuple):
    """One setting's results, each an array with one entry per budget. What does not apply is NaN.

    Attributes:
        k: The budget.
        success: The share of launches won.
        success_low: The lower end of its 95 % Wilson interval.
        success_high: The upper end.
        claimed: The agent's own chance of success, on average.
        imagined_miss: The mean predicted distance to the goal in metres, at the ending or at the end of a plan.
        real_miss: The real one, for the same nudge or plan.
        coverage: How often the belief's 95 % region holds the truth.
        unimagined: How often a candidate's cost was NaN, or the agent had no finite prediction for its pick.
        position_error: The mean error of the belief's mean, in metres.
        velocity_error: The same in m/s.
        mean_steps: The mean length of a successful episode, or of any where there is no success.
        model_steps: The model steps per decision, over all rollouts and samples.
        mean_return: The mean sum of an episode's rewards.
        return_low: The lower end of its 95 % Student interval.
        return_high: The upper end.
        imagined_return: The mean predicted sum of the rewards of a chosen nudge or plan.
        real_return: The real one, for the same nudge or plan.
        constants_coverage: How often the last belief's 95 % region holds the constants drawn for its episode.
    """

    k: np.ndarray
    success: np.ndarray
    success_low: np.ndarray
    success_high: np.ndarray
    claimed: np.ndarray
    imagined_miss: np.ndarray
    real_miss: np.ndarray
    coverage: np.ndarray
    unimagined: np.ndarray
    position_error: np.ndarray
    velocity_error: np.ndarray
    mean_steps: np.ndarray
    model_steps: np.ndarray
    mean_return: np.ndarray
    return_low: np.ndarray
    return_high: np.ndarray
    imagined_return: np.ndarray
    real_return: np.ndarray
    constants_coverage: np.ndarray


_COLUMNS = (*(name for name in Curve._fields[1:] if not name.endswith(("_low", "_high"))), "squared_return")


class Sum(NamedTuple):
    """The sum of some values, and their number."""

    total: Any
    count: Any  # type: ignore[assignment]

    @property
    def mean(self) -> Any:
        """Their mean; NaN if there are none."""
        with np.errstate(invalid="ignore"):
            return self.total / self.count


class SettingResult(NamedTuple):
    """One setting's results on one chunk."""

    totals: Mapping[str, Sum | None]  # by column of `Curve` and budget; a single number stands for all budgets
    outcomes: np.ndarray  # by launch, at the largest budget
    plan_error: Sum | None = None  # by step of a plan


class Accumulator(NamedTuple):
    """Sums over launches. The first axis of each array is the setting."""

    launches: np.ndarray
    by_budget: np.ndarray  # a `Sum` for each column
    by_claim: np.ndarray  # launches, claims and wins in each bin of claimed success
    products: np.ndarray  # of `get_objective`, for each pair of settings
    plan_error: np.ndarray  # a `Sum` for each step

    @classmethod
    def from_results(cls, results: Sequence[SettingResult], budget_count: int) -> Accumulator:
        """Return the sums of one chunk."""
        objectives = np.array([get_objective(result.outcomes) for result in results], float)
        by_budget = np.zeros((len(results), len(_COLUMNS), 2, budget_count))
        plan_error = np.zeros(
            (len(results), 2, max(len(each.plan_error.total) if each.plan_error else 0 for each in results))
        )
        for result, columns, errors in zip(results, by_budget, plan_error, strict=True):
            for name, column in zip(_COLUMNS, columns, strict=True):
                column[0], column[1] = result.totals.get(name) or (0, 0)
            if result.plan_error:
                errors[:, : len(result.plan_error.total)] = result.plan_error
        return cls(
            launches=np.array(objectives.shape[1]),
            by_budget=by_budget,
            by_claim=np.array([_bin_claims(result.outcomes) for result in results]),
            products=np.einsum("al,bl->ab", objectives, objectives),  # not BLAS, whose threads would compete with XLA's
            plan_error=plan_error,
        )

    @property
    def has_success(self) -> bool:
        """Whether the environment defines success."""
        return bool(self.by_budget[0, _COLUMNS.index("success"), 1, 0])

    def merge(self, other: Accumulator) -> Accumulator:
        """Return the sums over the launches of both."""
        return Accumulator(*(first + second for first, second in zip(self, other, strict=True)))

    def get_curve(self, setting_index: int, budgets: tuple[int, ...]) -> Curve:
        """Return one setting's means."""
        sums = Sum(*self.by_budget[setting_index].swapaxes(0, 1))
        means = dict(zip(_COLUMNS, sums.mean, strict=True))
        wins = sums.total[_COLUMNS.index("success")] if self.has_success else means["success"]
        means["success_low"], means["success_high"] = compute_wilson_interval(wins, self.launches)
        interval = compute_mean_interval(means["mean_return"], means.pop("squared_return"), int(self.launches))
        return Curve(k=np.array(budgets), return_low=interval[0], return_high=interval[1], **means)

    def get_difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        """Return paired differences in success, or else in return, between the settings with these indices."""
        count, squares, shared = int(self.launches), np.diag(self.products), self.products[first, second]
        if self.has_success:
            return compute_paired_difference(squares[first] - shared, squares[second] - shared, count)
        totals = self.by_budget[:, _COLUMNS.index("mean_return"), 0, -1]
        mean_square = (squares[first] + squares[second] - 2 * shared) / count
        return compute_mean_difference((totals[first] - totals[second]) / count, mean_square, count)

    def get_plan_error(self, setting_index: int) -> np.ndarray:
        """Return the mean distance between predicted and real position, at each step of a plan."""
        errors = Sum(*self.plan_error[setting_index])
        return errors.mean[: len(np.trim_zeros(errors.count, "b"))]


def get_objective(outcomes: np.ndarray) -> np.ndarray:
    """Return what settings are compared on: each launch's success, or its return if there is none."""
    return outcomes["success" if "success" in (outcomes.dtype.names or ()) else "return"]


def create_outcomes(launch_count: int, columns: Mapping[str, Any]) -> np.ndarray:
    """Return a structured array with one row per launch. A column that is None holds NaN."""
    floats = np.result_type(*(values for values in columns.values() if values is not None and values.dtype.kind == "f"))
    outcomes = np.empty(
        launch_count, [(name, floats if values is None else values.dtype) for name, values in columns.items()]
    )
    for name, values in columns.items():
        outcomes[name] = np.nan if values is None else values
    return outcomes


def _bin_claims(outcomes: np.ndarray) -> np.ndarray:
    if "claimed" not in (outcomes.dtype.names or ()) or np.isnan(claims := outcomes["claimed"]).any():
        return np.zeros((3, CLAIM_BINS))
    bins = np.minimum(claims * CLAIM_BINS, CLAIM_BINS - 1).astype(int)
    return np.array([np.bincount(bins, values, CLAIM_BINS) for values in (None, claims, outcomes["success"])], float)
