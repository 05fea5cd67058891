"""Read finished runs. `python -m experiments.results DIRECTORY...` joins them into one table and one figure."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from courtyard import InputError
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.execution.paired import compare_runs
from experiments.execution.run_record import RECORD_FILE, RESULTS_FILE
from experiments.execution.stored_tables import read_settings, read_table
from experiments.execution.terminal import protect_standard_streams
lazy from experiments.reporting.combined import write_combined_report
lazy from experiments.reporting.files import write_table
lazy from experiments.reporting.objective import OBJECTIVES, Objective
lazy from experiments.reporting.text import format_table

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
    rows = pd.concat([read_table(run, table).assign(run=str(run), **options[run]) for run in runs], ignore_index=True)
    added = ["run", *options[runs[0]]]
    return rows[[*rows.columns.drop(added), *added]]  # the first run may lack some of the table's own columns


def combine_runs(
    directories: Sequence[Path], output_directory: Path, compare: bool = True, return_level: float | None = None
) -> str:
    """Writes the combined tables and figures of all finished runs in `directories`, and returns their summary.

    With `compare`, runs that share their launches also get paired differences. Where there is no success, the exchange
    rate refers to `return_level`; None derives it from the runs.
    """
    runs = _find_finished_runs(directories)
    table = load_runs(*runs)
    options = list(_get_differing_options(runs)[runs[0]])
    random_returns = {run: _read_random_return(Path(run)) for run in table.run[table.success.isna()].unique()}
    summary = write_combined_report(table, options, output_directory, random_returns, return_level)
    path = output_directory / "combined_comparisons.csv"
    comparisons = compare_runs(runs if compare else [])
    if comparisons.empty:
        path.unlink(missing_ok=True)
        return summary
    write_table(path, comparisons)
    tables = (_format_comparisons(rows, OBJECTIVES[str(name)]) for name, rows in comparisons.groupby("objective"))
    return f"{summary.rstrip()}\n\n{''.join(tables)}Paired differences: {path}"


def add_return_level_option(parser: argparse.ArgumentParser) -> None:
    """Adds the option `--return-level`."""

    def finite_float(text: str) -> float:
        if not math.isfinite(value := float(text)):
            raise ValueError(text)
        return value

    parser.add_argument(
        "--return-level",
        type=finite_float,
        metavar="RETURN",
        help="the return that the exchange rate refers to where the environment defines no success "
        "(default: 90 %% of the way from random actions to the best of the runs)",
    )


def _read_random_return(run: Path) -> float:
    return read_table(run, "baselines").set_index("approach").mean_return["random"]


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
    settings = {run: read_settings(run) for run in runs}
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


def _format_comparisons(comparisons: pd.DataFrame, objective: Objective) -> str:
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
            objective.format_interval(row["difference"], row["low"], row["high"], sign="+"),
        ]
        for row in comparisons.head(_MAX_PRINTED_PAIR_COUNT).to_dict("records")
    ]
    count = f" (first {len(rows)} of {len(comparisons):,})" if len(rows) < len(comparisons) else ""
    unit = f", in {objective.difference_unit}" if objective.unit else ""
    title = f"Paired difference in {objective.name} on the same launches{unit}{count}"
    return format_table(title, ["pair", "launches", "difference (95 % interval)"], rows)


def main() -> None:
    """Runs the command line in `sys.argv`."""
    parser = argparse.ArgumentParser(prog="python -m experiments.results", description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, help="run directories, or directories that hold some")
    parser.add_argument("--out", type=Path, default=Path(), help="the directory for the combined tables and figures")
    add_return_level_option(parser)
    arguments = parser.parse_args()
    protect_standard_streams()
    try:
        print(combine_runs(arguments.directories, arguments.out, return_level=arguments.return_level))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
