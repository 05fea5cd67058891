"""A run's headline figures: the W&B summary, and the objective of a search over settings."""

from pathlib import Path

import pandas as pd

from experiments.reporting.files import complete_label_columns, read_table
from experiments.reporting.objective import get_objective, has_values
from experiments.reporting.seeds import compute_seed_interval

COURTYARD_COLUMNS = ("success", "real_miss", "imagined_miss", "claimed")
OPTIONAL_COLUMNS = ("position_error", "velocity_error", "mean_steps", "model_steps")
RETURN_COLUMNS = ("mean_return", "imagined_return", "real_return")


def compute_headline(results: pd.DataFrame) -> dict[str, float]:
    """Return the means over settings at the largest budget, and the objective's interval over training seeds.

    A column that does not apply to the run is absent, except that the courtyard always has `COURTYARD_COLUMNS`.
    """
    final, objective = results[results.k == results.k.max()], get_objective(results)
    # An agent counts once, however many training seeds it has.
    keys = final.columns[: final.columns.get_loc("k")].drop("train_seed").tolist()
    means = final.groupby(keys).mean(numeric_only=True).mean()
    means = means.reindex([*COURTYARD_COLUMNS, *OPTIONAL_COLUMNS, *RETURN_COLUMNS])
    means = means[means.notna() | (means.index.isin(COURTYARD_COLUMNS) & has_values(results, "real_miss"))]
    headline = {str(column): float(mean) for column, mean in means.items()}
    by_seed = final[final.trials > 0].groupby("train_seed")[objective.mean].mean()
    if len(by_seed):
        headline["seed_count"] = len(by_seed)
    if len(by_seed) > 1:
        low, high = compute_seed_interval(objective, by_seed.mean(), by_seed.std(), len(by_seed))
        headline |= {
            f"learned_{objective.name}": float(by_seed.mean()),
            "seed_low": float(low),
            "seed_high": float(high),
        }
    return headline


def read_objective(run_directory: Path) -> float:
    """Return the headline success of the run in `run_directory`, or its return if there is no success."""
    results = complete_label_columns(read_table(run_directory / "results.csv"))
    return compute_headline(results)[get_objective(results).mean]
