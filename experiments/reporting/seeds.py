"""Means over training seeds, with an interval that is separate from the interval over launches."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from experiments.reporting.objective import Objective, get_objective


def compute_seed_interval(objective: Objective, mean: Any, deviation: Any, count: Any) -> np.ndarray:
    """Return Student's 95 % interval for a mean over `count` seeds, within the objective's limits; NaN for one seed."""
    half_width = stdtrit(count - 1, 0.975) * np.asarray(deviation) / np.sqrt(count)
    return np.clip([np.asarray(mean) - half_width, np.asarray(mean) + half_width], *objective.limits)


def average_seeds(results: pd.DataFrame) -> pd.DataFrame:
    """Average the rows of a results table that differ only in `train_seed`.

    All seeds face the same launches, so more seeds do not narrow the interval over launches: its bounds are averaged.

    Args:
        results: The columns of results.csv. Any column before `k` also identifies a setting.

    Returns:
        The means without `train_seed`, and with `seed_count` (0 for an agent that learned nothing) and the 95 %
        interval of the mean objective over seeds, `seed_low` to `seed_high` (NaN below two seeds).
    """
    table = results.drop(columns="train_seed")
    keys = [*table.columns[: table.columns.get_loc("k") + 1], "launches"]
    if not table.duplicated(keys).any():
        return table.assign(seed_count=(table.trials > 0).astype(int), seed_low=np.nan, seed_high=np.nan)
    groups = table.groupby(keys, sort=False, dropna=False)
    means, counts = groups.mean(numeric_only=True).reset_index(), groups.size().to_numpy()
    objective = get_objective(results)
    low, high = compute_seed_interval(objective, means[objective.mean], groups[objective.mean].std(), counts)
    return means.assign(seed_count=np.where(means.trials > 0, counts, 0), seed_low=low, seed_high=high)
