"""Paired differences in success between runs that faced the same launches."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import courtyard as cy
from experiments.config.records import Label
from experiments.execution.run_record import read_record
from experiments.execution.stored_tables import open_outcomes


def compare_runs(run_directories: Sequence[Path]) -> pd.DataFrame:
    """Compares each run (a) with the first run that has the same `seed` and launcher (b), on their common launches.

    A setting is paired with the same setting in the other run. If the runs have none in common, it is paired with
    every setting of the same σ, or else with every setting.
    """
    references: dict[str, tuple[Path, dict[Label, np.ndarray]]] = {}
    rows = []
    launch_keys = [_get_launch_key(run_directory) for run_directory in run_directories]
    for run_directory, launch_key in zip(run_directories, launch_keys, strict=True):
        if launch_keys.count(launch_key) == 1:
            continue
        wins = _read_wins(run_directory)
        reference, reference_wins = references.setdefault(launch_key, (run_directory, wins))
        if reference != run_directory:
            rows += [
                {"run_a": str(run_directory), "run_b": str(reference), **row}
                for row in _compare_settings(wins, reference_wins)
            ]
    return pd.DataFrame(rows)


def _get_launch_key(run_directory: Path) -> str:
    """Returns a string that is equal for runs whose launches are the same."""
    settings = read_record(run_directory)["settings"]
    prefix = "task.launcher."
    ranges = {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}
    return f"{settings['seed']} {cy.Launcher(**ranges)}"


def _read_wins(run_directory: Path) -> dict[Label, np.ndarray]:
    """Returns whether each setting won each launch, reading the file in batches to bound the memory."""
    launch_count = int(read_record(run_directory)["settings"]["launches"])
    wins: dict[Label, np.ndarray] = {}
    with open_outcomes(run_directory) as file:
        label_columns = [name for name in Label._fields if name in file.schema_arrow.names]
        for batch in file.iter_batches(1_000_000, columns=[*label_columns, "launch", "success"]):
            for values, rows in batch.to_pandas().groupby(label_columns, sort=False, observed=True):
                wins.setdefault(Label(*values), np.zeros(launch_count, bool))[rows.launch] = rows.success
    return wins


def _compare_settings(wins_a: dict[Label, np.ndarray], wins_b: dict[Label, np.ndarray]) -> Iterator[dict[str, Any]]:
    pairs = (
        [(label, label) for label in wins_a if label in wins_b]
        or [(a, b) for a, b in product(wins_a, wins_b) if a.sigma == b.sigma]
        or product(wins_a, wins_b)
    )
    for a, b in pairs:
        launch_count = min(len(wins_a[a]), len(wins_b[b]))
        difference = cy.compare(wins_a[a][:launch_count], wins_b[b][:launch_count])
        yield {
            **{f"{name}_a": value for name, value in a._asdict().items()},
            **{f"{name}_b": value for name, value in b._asdict().items()},
            "launches": launch_count,
            **{name: float(value) for name, value in difference._asdict().items()},
        }
