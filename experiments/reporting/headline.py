"""A run's headline figures: the W&B summary, and the objective of a search over settings."""

from pathlib import Path

import pandas as pd

from experiments.reporting.files import complete_label_columns, read_table
from experiments.reporting.seeds import compute_seed_interval

REQUIRED_COLUMNS = ("success", "real_miss", "imagined_miss", "claimed")
OPTIONAL_COLUMNS = ("position_error", "velocity_error", "mean_steps", "model_steps")


def compute_headline(results: pd.DataFrame) -> dict[str, float]:
    """Return the means over settings at the largest budget, and the interval of success over training seeds.

    A column that does not apply to the run is NaN if it is in `REQUIRED_COLUMNS`, and otherwise absent.
    """
    final = results[results.k == results.k.max()]
    # An agent counts once, however many training seeds it has.
    keys = final.columns[: final.columns.get_loc("k")].drop("train_seed").tolist()
    means = final.groupby(keys).mean(numeric_only=True).mean()
    means = pd.concat([means.reindex(REQUIRED_COLUMNS), means.reindex(OPTIONAL_COLUMNS).dropna()])
    headline = {str(column): float(mean) for column, mean in means.items()}
    by_seed = final[final.trials > 0].groupby("train_seed").success.mean()
    if len(by_seed):
        headline["seed_count"] = len(by_seed)
    if len(by_seed) > 1:
        low, high = compute_seed_interval(by_seed.mean(), by_seed.std(), len(by_seed))
        headline |= {"learned_success": float(by_seed.mean()), "seed_low": float(low), "seed_high": float(high)}
    return headline


def read_headline(run_directory: Path) -> dict[str, float]:
    """Return the headline figures of the run in `run_directory`."""
    return compute_headline(complete_label_columns(read_table(run_directory / "results.csv")))
