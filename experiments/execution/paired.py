"""Paired differences in success, or else in return, between runs that faced the same launches."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import courtyard as cy
from experiments.config.records import Label
from experiments.execution.stored_tables import open_outcomes, read_settings
from experiments.reporting.names import is_environment_key
from experiments.reporting.objective import RETURN, SUCCESS, Objective


def compare_runs(run_directories: Sequence[Path]) -> pd.DataFrame:
    """Compares each run (a) with the first run that has the same environment, `seed` and launcher (b).

    They are compared on their common launches. A setting is paired with the same setting in the other run. If the runs
    have none in common, it is paired with every setting of the same σ, or else with every setting.
    """
    references: dict[str, tuple[Path, dict[Label, np.ndarray]]] = {}
    rows = []
    launch_keys = [_get_launch_key(run_directory) for run_directory in run_directories]
    for run_directory, launch_key in zip(run_directories, launch_keys, strict=True):
        if launch_keys.count(launch_key) == 1:
            continue
        objective = _read_objective(run_directory)
        outcomes = _read_outcomes(run_directory, objective)
        reference, reference_outcomes = references.setdefault(launch_key, (run_directory, outcomes))
        if reference != run_directory:
            rows += [
                {"run_a": str(run_directory), "run_b": str(reference), **row}
                for row in _compare_settings(objective, outcomes, reference_outcomes)
            ]
    return pd.DataFrame(rows)


def _get_launch_key(run_directory: Path) -> str:
    """Returns a string that is equal for runs whose launches are the same."""
    settings = read_settings(run_directory)
    prefix = "task.launcher."
    ranges = {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}
    environment = sorted((key, value) for key, value in settings.items() if is_environment_key(key))
    return f"{settings['seed']} {cy.Launcher(**ranges)} {environment} {_read_objective(run_directory).name}"


def _read_objective(run_directory: Path) -> Objective:
    with open_outcomes(run_directory) as file:
        return SUCCESS if SUCCESS.name in file.schema_arrow.names else RETURN


def _read_outcomes(run_directory: Path, objective: Objective) -> dict[Label, np.ndarray]:
    """Returns each setting's objective in each launch, reading the file in batches to bound the memory."""
    launch_count = int(read_settings(run_directory)["launches"])
    outcomes: dict[Label, np.ndarray] = {}
    with open_outcomes(run_directory) as file:
        label_columns = [name for name in Label._fields if name in file.schema_arrow.names]
        for batch in file.iter_batches(1_000_000, columns=[*label_columns, "launch", objective.name]):
            for values, rows in batch.to_pandas().groupby(label_columns, sort=False, observed=True):
                column = rows[objective.name]
                outcomes.setdefault(Label(*values), np.zeros(launch_count, column.dtype))[rows.launch] = column
    return outcomes


def _compare_settings(
    objective: Objective, outcomes_a: dict[Label, np.ndarray], outcomes_b: dict[Label, np.ndarray]
) -> Iterator[dict[str, Any]]:
    pairs = (
        [(label, label) for label in outcomes_a if label in outcomes_b]
        or [(a, b) for a, b in product(outcomes_a, outcomes_b) if a.sigma == b.sigma]
        or product(outcomes_a, outcomes_b)
    )
    for a, b in pairs:
        launch_count = min(len(outcomes_a[a]), len(outcomes_b[b]))
        difference = objective.compare(outcomes_a[a][:launch_count], outcomes_b[b][:launch_count])
        yield {
            **{f"{name}_a": value for name, value in a._asdict().items()},
            **{f"{name}_b": value for name, value in b._asdict().items()},
            "launches": launch_count,
            **{name: float(value) for name, value in difference._asdict().items()},
            "objective": objective.name,
        }
