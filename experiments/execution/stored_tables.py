"""Read the tables of a run directory, and detect those that are truncated or damaged."""

from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from courtyard import InputError
from experiments.config.records import Label
from experiments.execution.run_record import OUTCOMES_FILE, RESULTS_FILE, read_record
lazy from experiments.reporting import files as table_files


def count_table_lines(run_directory: Path) -> dict[str, int]:
    """Returns the number of complete lines in each CSV file. A finished run keeps them in its record."""
    return {path.name: path.read_bytes().count(b"\n") for path in sorted(run_directory.glob("*.csv"))}


def validate_tables(run_directory: Path) -> None:
    """Raises an `InputError` if a table of a finished run is missing, truncated or damaged."""
    for name, line_count in read_record(run_directory).get("table_lines", {}).items():
        _validate_csv(run_directory / name, line_count)
    open_outcomes(run_directory).close()


def read_settings(run_directory: Path) -> dict[str, Any]:
    """Returns a run's settings by dotted key, with the environment and the sensor that earlier releases imply."""
    return {"environment": "courtyard", "sensor": "position"} | read_record(run_directory)["settings"]


def open_outcomes(run_directory: Path) -> pq.ParquetFile:
    """Opens a run's per-launch outcomes."""
    path = run_directory / OUTCOMES_FILE
    try:
        return pq.ParquetFile(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is missing, truncated or damaged ({error}).") from None


def read_table(run_directory: Path, name: str) -> pd.DataFrame:
    """Returns one table of a run, with defaults for the label columns that earlier releases did not write."""
    path = run_directory / (OUTCOMES_FILE if name == "outcomes" else f"{name}.csv")
    if not path.exists():
        raise InputError(f"{run_directory} has no table {name!r}.")
    record = read_record(run_directory)
    line_count = record.get("table_lines", {}).get(path.name)
    if name != "outcomes":
        _validate_csv(path, line_count)
    try:
        table = pd.read_parquet(path) if name == "outcomes" else table_files.read_table(path)
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is truncated or damaged ({error}).") from None
    if line_count is None and name != "outcomes":
        _validate_row_count(path, table, record)
    if "code" not in record:
        for suffix in ("", "_a", "_b"):
            if f"trials{suffix}" in table:
                index = table.columns.get_loc(f"trials{suffix}") + 1
                for column in ("train_seed", "horizon"):
                    table.insert(index, f"{column}{suffix}", Label._field_defaults[column])
    return table


def _validate_csv(path: Path, expected_line_count: int | None) -> None:
    content = path.read_bytes() if path.exists() else b""
    line_count = content.count(b"\n")
    if not content.endswith(b"\n") or b"\0" in content or expected_line_count not in (None, line_count):
        expected = f" of {expected_line_count:,}" if expected_line_count else ""
        raise InputError(f"{path} is truncated or damaged: it has {line_count:,}{expected} complete lines.")


def _validate_row_count(path: Path, table: pd.DataFrame, record: dict[str, Any]) -> None:
    """For a run whose record has no line counts, compares a table's size with what the run's settings imply."""
    if not (path.parent / OUTCOMES_FILE).exists():
        return
    settings = record["settings"]
    launch_count = int(settings["launches"])
    setting_count = open_outcomes(path.parent).metadata.num_rows // launch_count
    if path.name == RESULTS_FILE:
        largest_k = max(settings["k"]) if isinstance(settings["k"], list) else settings["k"]
        is_complete = table.k.max() == largest_k and len(table) == setting_count * table.k.nunique()
    elif path.name == "comparisons.csv":
        is_complete = len(table) == setting_count * (setting_count - 1) // 2
    elif path.name == "calibration.csv":
        is_complete = "code" in record or table.launches.sum() == setting_count * launch_count
    else:
        is_complete = True
    if not is_complete:
        raise InputError(f"{path} is truncated: its {len(table):,} rows do not cover the run's settings.")
