"""A run's tables. `build_NAME` builds the table that is saved as NAME.csv."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from courtyard import economics
from courtyard.ball.nudge.baselines import MAX_BASELINE_TRIALS, Baselines
from courtyard.evaluation.accumulator import CLAIM_BINS, Accumulator
from courtyard.evaluation.diagnosis import Diagnosis
from courtyard.evaluation.evaluate import Result
from experiments.config.records import Label, TrainingRecord
from experiments.reporting.objective import RETURN, SUCCESS, Objective

CONFIDENCE = 0.99


def build_results(labels: Sequence[Label], accumulator: Accumulator, budgets: tuple[int, ...]) -> pd.DataFrame:
    """One row per setting and budget, with a column for each field of `Curve`."""
    curves = [accumulator.get_curve(index, budgets) for index in range(len(labels))]
    columns = {name: np.concatenate([getattr(curve, name) for curve in curves]) for name in curves[0]._fields}
    return _repeat_labels(labels, k=columns.pop("k"), launches=int(accumulator.launches), **columns)


def build_comparisons(labels: Sequence[Label], accumulator: Accumulator, k: int) -> pd.DataFrame:
    """One row per pair of settings at the largest budget `k`: the objective of a, minus that of b."""
    a, b = np.triu_indices(len(labels), 1)
    difference, launches = accumulator.get_difference(a, b), int(accumulator.launches)
    sides = [pd.DataFrame(labels).iloc[rows].add_suffix(suffix) for rows, suffix in ((a, "_a"), (b, "_b"))]
    pairs = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    return pairs.assign(k=k, launches=launches, **difference._asdict())


def build_calibration(labels: Sequence[Label], accumulator: Accumulator) -> pd.DataFrame:
    """One row per setting and nonempty bin of claimed success."""
    launches, claims, wins = accumulator.by_claim.swapaxes(0, 1).reshape(3, -1)
    table = _repeat_labels(
        labels,
        claimed_from=np.tile(np.arange(CLAIM_BINS) / CLAIM_BINS, len(labels)),
        launches=launches.astype(int),
        claimed=claims / np.maximum(launches, 1),
        success=wins / np.maximum(launches, 1),
    )
    return table[table.launches > 0]


def build_diagnosis(
    labels: Sequence[Label], objective: Objective, diagnosis: Diagnosis, k: int, larger_k: int
) -> pd.DataFrame:
    """One row per setting and remedy. `changed` counts the launches whose outcome the remedy changed."""
    rows = []
    for index, label in enumerate(labels):
        baseline = diagnosis.as_is[index]
        for remedy, remedied in zip(diagnosis._fields[1:], diagnosis[1:], strict=True):
            gain, low, high, _ = map(float, objective.compare(remedied[index], baseline))
            rows.append(
                {
                    **label._asdict(),
                    "remedy": remedy,
                    "k": larger_k if remedy == "larger_search" else k,
                    "launches": len(baseline),
                    objective.mean: baseline.mean(dtype=float),
                    "remedied": remedied[index].mean(dtype=float),
                    "gain": gain,
                    "gain_low": low,
                    "gain_high": high,
                    "changed": int((remedied[index] != baseline).sum()),
                }
            )
    return pd.DataFrame(rows)


def build_baselines(baselines: Baselines) -> pd.DataFrame:
    """One row per approach to the nudge task, with its cost per launch.

    An unsolved launch counts `MAX_BASELINE_TRIALS` trials. The row `planning` is computed from p, which varies by
    launch, so its `measured_success` can be well below its `success`.
    """

    def build_row(approach: str, trials: np.ndarray, success: float) -> dict[str, Any]:
        spent = np.minimum(trials, MAX_BASELINE_TRIALS)
        return {
            "approach": approach,
            "launches": len(baselines.blind),
            "p": baselines.p,
            "real_trials": spent.mean(),
            "median_real_trials": np.median(spent),
            "imagined_trials": 0,
            "success": success,
            "unsolved": 1 - success,
            "computed": False,
            "measured_success": success,
        }

    rows = [
        build_row("nothing", np.zeros(1), baselines.idle_wins.mean()),
        build_row("blind", baselines.blind, np.isfinite(baselines.blind).mean()),
        build_row("evolution", baselines.evolution, np.isfinite(baselines.evolution).mean()),
    ]
    if baselines.p > 0:
        k = economics.budget_for(CONFIDENCE, baselines.p)
        row = build_row("planning", np.ones(1), float(economics.best_of_k(baselines.p, k)))
        measured = (baselines.blind <= k).mean()  # a lower bound if k is above MAX_BASELINE_TRIALS
        rows.append(row | {"imagined_trials": k, "computed": True, "measured_success": measured})
    return pd.DataFrame(rows)


def build_control_baselines(results: Mapping[str, Result]) -> pd.DataFrame:
    """One row per policy that uses no model, in a control task or an environment, from its `Result`."""
    columns = *SUCCESS.columns, "mean_steps", *RETURN.columns
    return pd.DataFrame(
        {"approach": approach, "launches": len(outcomes), **{name: getattr(curve, name)[-1] for name in columns}}
        for approach, (curve, outcomes) in results.items()
    )


def build_plan_error(labels: Sequence[Label], accumulator: Accumulator) -> pd.DataFrame:
    """One row per setting and step of its plans: the mean distance between predicted and real position or state."""
    rows = [
        (*label, step, float(error))
        for index, label in enumerate(labels)
        for step, error in enumerate(accumulator.get_plan_error(index), start=1)
    ]
    return pd.DataFrame(rows, columns=[*Label._fields, "plan_step", "error"])


def build_model_quality(records: Sequence[TrainingRecord]) -> pd.DataFrame:
    """One row per learned model, held-out distribution and predicted step."""
    columns = "mean_error", "median_error", "p90_error", "coverage", "log_likelihood", "quantity"
    return pd.concat(
        pd.DataFrame(
            {"title": record.title, "model": record.name, "trials": record.trials, "train_seed": record.train_seed}
            | {"step": metrics.steps, **{column: getattr(metrics, column) for column in columns}}
            | {"distribution": distribution}
        )
        for record in records
        for distribution, metrics in record.metrics.items()
    )


def _repeat_labels(labels: Sequence[Label], **columns: Any) -> pd.DataFrame:
    rows_per_label = len(next(iter(columns.values()))) // len(labels)
    table = pd.DataFrame(labels)
    return table.loc[table.index.repeat(rows_per_label)].reset_index(drop=True).assign(**columns)
