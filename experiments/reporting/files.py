"""A run's tables as CSV files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.config.records import COMPONENT_GROUPS, Label
lazy from courtyard._internal.files import open_atomically  # lazy, because the W&B process must not import JAX

TABLE_NAMES = (
    "results",
    "seeds",
    "comparisons",
    "calibration",
    "diagnosis",
    "baselines",
    "plan_error",
    "model_quality",
)
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table` atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with open_atomically(path) as file:
        pd.DataFrame({name: _format_column(column) for name, column in table.items()}).to_csv(file, index=False)


def read_table(path: Path) -> pd.DataFrame:
    """Read a CSV table. Names remain text, even `1` or `NA`."""
    text_columns = [*(group + suffix for group in COMPONENT_GROUPS for suffix in ("", "_a", "_b")), "title"]
    return pd.read_csv(path, dtype=dict.fromkeys(text_columns, str), keep_default_na=False, na_values=[""])


def read_tables(run_directory: Path, names: Iterable[str] = TABLE_NAMES) -> dict[str, pd.DataFrame]:
    """Read those of the tables `names` that a run directory holds."""
    return {name: read_table(path) for name in names if (path := run_directory / f"{name}.csv").exists()}


def complete_label_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Put the columns of `Label` first, with defaults for those that format version 1 lacks."""
    table = table.assign(**{name: value for name, value in Label._field_defaults.items() if name not in table})
    return table[[*Label._fields, *table.columns.drop(list(Label._fields))]]


def _format_column(column: pd.Series) -> pd.Series:
    """Format each distinct value once, since a curve repeats most of its values."""
    codes, values = pd.factorize(column)
    cells = [
        f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_PREFIXES) else str(value)
        for value in values.to_numpy()
    ]
    return pd.Series(np.array([*cells, ""], object)[codes], dtype=object)  # a missing value has the code −1
