"""Running totals whose size does not grow with the launches, and the curve that they give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from courtyard.ball.nudge.fixed_point import sum_exactly
from courtyard.evaluation.statistics import compute_wilson_interval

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
        unimagined: How often the agent had no finite prediction for its pick.
        position_error: The mean error of the belief's mean, in metres.
        velocity_error: The same in m/s.
        mean_steps: The mean length of a successful episode.
        model_steps: The model steps per decision, over all rollouts and samples.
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


class Totals(NamedTuple):
    """One setting's sums at each budget. A single number stands for all budgets."""

    success: Any
    claimed: Any
    steps: Any  # over the episodes counted by `timed_count`
    timed_count: Any
    real_miss: Any  # over the picks counted by `replayed_count`
    replayed_count: Any
    imagined_miss: Any  # over those of them with a finite prediction
    imagined_count: Any
    covered: Any  # this and the rest are over the decisions counted by `decision_count`
    position_error: Any
    velocity_error: Any
    model_steps: Any
    decision_count: Any


class SettingResult(NamedTuple):
    """One setting's results on one chunk."""

    totals: Totals
    outcomes: np.ndarray  # by launch, at the largest budget
    plan_error: np.ndarray  # by step of a plan, summed over `totals.imagined_count` plans; empty in the nudge task


class Accumulator(NamedTuple):
    """Sums over launches. The first axis of each array is the setting."""

    launches: np.ndarray
    by_budget: np.ndarray  # the fields of `Totals`
    by_claim: np.ndarray  # launches, claims and wins in each bin of claimed success
    both_win: np.ndarray  # for each pair of settings
    plan_error: np.ndarray  # NaN beyond a setting's horizon

    @classmethod
    def from_results(cls, results: Sequence[SettingResult]) -> Accumulator:
        """Return the sums of one chunk."""
        wins = np.array([result.outcomes["success"] for result in results], float)
        plan_error = np.full((len(results), max(len(result.plan_error) for result in results)), np.nan)
        for row, result in zip(plan_error, results, strict=True):
            row[: len(result.plan_error)] = result.plan_error
        return cls(
            launches=np.array(wins.shape[1]),
            by_budget=np.array([np.broadcast_arrays(*result.totals) for result in results], float),
            by_claim=np.array([_bin_claims(result.outcomes) for result in results]),
            both_win=np.einsum("al,bl->ab", wins, wins),  # not BLAS, whose threads would compete with XLA's
            plan_error=plan_error,
        )

    def merge(self, other: Accumulator) -> Accumulator:
        """Return the sums over the launches of both."""
        return Accumulator(*(first + second for first, second in zip(self, other, strict=True)))

    def get_curve(self, setting_index: int, budgets: tuple[int, ...]) -> Curve:
        """Return one setting's means."""
        totals = Totals(*self.by_budget[setting_index])
        low, high = compute_wilson_interval(totals.success, self.launches)
        with np.errstate(invalid="ignore"):
            return Curve(
                k=np.array(budgets),
                success=totals.success / self.launches,
                success_low=low,
                success_high=high,
                claimed=totals.claimed / self.launches,
                imagined_miss=totals.imagined_miss / totals.imagined_count,
                real_miss=totals.real_miss / totals.replayed_count,
                coverage=totals.covered / totals.decision_count,
                unimagined=1 - totals.imagined_count / totals.replayed_count,
                position_error=totals.position_error / totals.decision_count,
                velocity_error=totals.velocity_error / totals.decision_count,
                mean_steps=totals.steps / totals.timed_count,
                model_steps=totals.model_steps / totals.decision_count,
            )

    def get_plan_error(self, setting_index: int) -> np.ndarray:
        """Return the mean distance in metres between predicted and real position, at each step of a plan."""
        sums = self.plan_error[setting_index]
        return sums[~np.isnan(sums)] / max(1, Totals(*self.by_budget[setting_index]).imagined_count[-1])


def create_outcomes(**columns: np.ndarray) -> np.ndarray:
    """Return a structured array with one row per launch."""
    outcomes = np.empty(len(columns["success"]), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        outcomes[name] = values
    return outcomes


def _bin_claims(outcomes: np.ndarray) -> np.ndarray:
    if "claimed" not in (outcomes.dtype.names or ()) or np.isnan(claims := outcomes["claimed"]).any():
        return np.zeros((3, CLAIM_BINS))
    bins = np.minimum(claims * CLAIM_BINS, CLAIM_BINS - 1).astype(int)
    weights = None, sum_exactly(claims[None]), outcomes["success"]
    return np.array([np.bincount(bins, values, CLAIM_BINS) for values in weights], float)
