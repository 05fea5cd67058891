"""Read finished runs. `python -m experiments.results DIRECTORY...` joins them into one table and one figure."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from courtyard import InputError
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.execution.paired import compare_runs
from experiments.execution.run_record import RECORD_FILE, RESULTS_FILE, read_record
from experiments.execution.stored_tables import read_table
from experiments.execution.terminal import protect_standard_streams
lazy from experiments.reporting.combined import write_combined_report
lazy from experiments.reporting.files import write_table
lazy from experiments.reporting.text import format_interval, format_table

_KEYS_WITH_COLUMNS = (*COMPONENT_GROUPS, "noise.sigma", "k", "launches", "horizon", "train.trials", "train.seed")
_MAX_PRINTED_PAIR_COUNT = 20


def load_runs(*directories: Path | str, table: str = "results") -> pd.DataFrame:
    """Loads one table of all finished runs.

    Args:
        *directories: Run directories, or directories that hold some at any depth. The default is the working directory.
        table: "results", "outcomes", or the name of another CSV file of a run, such as "diagnosis".

    Returns:
        The rows of all runs, with the column `run` and one column for each config key that differs between them.

    Raises:
        InputError: If a directory holds no finished run, or a table is missing, truncated or damaged.
    """
    runs = _find_finished_runs(directories)
    options = _get_differing_options(runs)
    return pd.concat([read_table(run, table).assign(run=str(run), **options[run]) for run in runs], ignore_index=True)


def combine_runs(directories: Sequence[Path], output_directory: Path, compare: bool = True) -> str:
    """Writes the combined tables and figures of all finished runs in `directories`, and returns their summary.

    With `compare`, runs that share their launches also get paired differences.
    """
    runs = _find_finished_runs(directories)
    table = load_runs(*runs)
    summary = write_combined_report(table, list(_get_differing_options(runs)[runs[0]]), output_directory)
    path = output_directory / "combined_comparisons.csv"
    comparisons = compare_runs(runs if compare else [])
    if comparisons.empty:
        path.unlink(missing_ok=True)
        return summary
    write_table(path, comparisons)
    return f"{summary.rstrip()}\n\n{_format_comparisons(comparisons)}Paired differences: {path}"


def _find_finished_runs(directories: Sequence[Path | str]) -> list[Path]:
    runs: list[Path] = []
    for directory in directories or ["."]:
        found = [path.parent for path in Path(directory).rglob(RECORD_FILE) if path.with_name(RESULTS_FILE).exists()]
        if not found:
            raise InputError(f"There is no finished run in {directory}.")
        runs += sorted(found, key=lambda run: (run.parent, len(run.name), run.name))
    return list({run.resolve(): run for run in runs}.values())


def _get_differing_options(runs: list[Path]) -> dict[Path, dict[str, Any]]:
    """Returns each run's values of the keys that differ among the runs that have them."""
    settings = {run: read_record(run)["settings"] for run in runs}
    values_by_key: dict[str, list[Any]] = {}
    for key, value in (*stored.items() for stored in settings.values()):
        values_by_key.setdefault(key, []).append(value)
    keys = [
        key
        for key, values in values_by_key.items()
        if key not in _KEYS_WITH_COLUMNS and values.count(values[0]) < len(values)
    ]

    def convert_to_cell(value: Any) -> Any:
        return str(value) if isinstance(value, list) else value

    return {run: {key: convert_to_cell(settings[run].get(key)) for key in keys} for run in runs}


def _format_comparisons(comparisons: pd.DataFrame) -> str:
    run_paths = {*comparisons.run_a, *comparisons.run_b}
    has_unique_names = len({Path(path).name for path in run_paths}) == len(run_paths)
    fields = [name for name in Label._fields if len({*comparisons[f"{name}_a"], *comparisons[f"{name}_b"]}) > 1]

    def describe_side(row: dict[str, Any], side: str) -> str:
        run = Path(row[f"run_{side}"]).name if has_unique_names else row[f"run_{side}"]
        return " ".join([f"run {run}", *(f"{name}={row[f'{name}_{side}']}" for name in fields)])

    rows = [
        [
            f"{describe_side(row, 'a')} − {describe_side(row, 'b')}",
            f"{row['launches']:,}",
            format_interval(row["difference"], row["low"], row["high"], sign="+"),
        ]
        for row in comparisons.head(_MAX_PRINTED_PAIR_COUNT).to_dict("records")
    ]
    count = f" (first {len(rows)} of {len(comparisons):,})" if len(rows) < len(comparisons) else ""
    title = f"Paired difference in success on the same launches, in points{count}"
    return format_table(title, ["pair", "launches", "difference (95 % interval)"], rows)


def main() -> None:
    """Runs the command line in `sys.argv`."""
    parser = argparse.ArgumentParser(prog="python -m experiments.results", description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, help="run directories, or directories that hold some")
    parser.add_argument("--out", type=Path, default=Path(), help="the directory for the combined tables and figures")
    arguments = parser.parse_args()
    protect_standard_streams()
    try:
        print(combine_runs(arguments.directories, arguments.out))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
