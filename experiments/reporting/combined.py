"""One table, figures and a summary for several runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.figures.curves import plot_objective, plot_objective_against_k
from experiments.figures.rows import plot_agents
from experiments.figures.style import save_figure
from experiments.reporting.curves import Curves
from experiments.reporting.files import complete_label_columns, write_table
from experiments.reporting.names import add_agent_names, add_sigma_to_names, is_environment_key
from experiments.reporting.objective import get_objective
from experiments.reporting.text import NOT_APPLICABLE, format_columns
from experiments.reporting.trials_needed import format_exchange_rate

LABEL_OPTIONS = ("noise.sigma", "train.trials", "train.seed", "horizon", "k")  # these are columns of results.csv


def write_combined_report(
    table: pd.DataFrame,
    options: Sequence[str],
    output_directory: Path,
    random_returns: Mapping[str, float] | None = None,
    return_level: float | None = None,
) -> str:
    """Write combined.csv and its figures, and return the text to print.

    Runs in the courtyard, in other environments with success, and in those without are reported apart.

    Args:
        table: The results of several runs, from `load_runs`.
        options: The columns of `table` that hold config values which differ between the runs.
        output_directory: The directory that receives the files.
        random_returns: The mean return of random actions, by run. It is needed if `return_level` is None.
        return_level: The return that the exchange rate refers to where there is no success.
    """
    write_table(output_directory / "combined.csv", table)
    table = complete_label_columns(table).sort_values(list(COMPONENT_GROUPS), kind="stable")
    groups = table.groupby([table.real_miss.isna(), table.success.isna()])
    sections, stems = [], []
    for index, (_, rows) in enumerate(groups):
        independent_options = _select_independent_options(rows, options)
        curves = _build_curves(rows, independent_options)
        prefix = f"combined_{curves.objective.name}" if index else "combined"
        for suffix, figure in _plot_runs(curves, rows, independent_options).items():
            stems.append(save_figure(figure, output_directory, prefix + suffix).stem)
        sections.append(_format_runs(curves, rows))
        for name, runs in _split_by_environment(rows, options):
            final = _build_curves(runs, _select_independent_options(runs, options)).final
            random_return = runs.run.drop_duplicates().map(random_returns or {}).mean()
            sections.append(format_exchange_rate(final, name, random_return, return_level))
    files = f"Combined: {output_directory / 'combined.csv'}" + (f", with the figures {', '.join(stems)}" * bool(stems))
    return "\n".join(filter(None, [*sections, files]))


def _plot_runs(curves: Curves, table: pd.DataFrame, options: Sequence[str]) -> dict[str, Figure]:
    """Return the figures by the suffix of their file names."""
    against_k = curves.table.groupby(["agent", "sigma"]).k.nunique().max() > 1
    figures = {}
    if len(curves.table) > 1:
        figures[""] = plot_objective_against_k(curves.distinct) if against_k else plot_agents(curves)
    for option in options:
        figures[f"_vs_{option}"] = _plot_against_option(table, options, option)
    for column in ("sigma", "trials", "horizon"):
        values = table.groupby("run")[column].max() if column == "sigma" else table[column][table[column] > 0]
        if values.nunique() > 1:
            figures[f"_vs_{column}"] = _plot_against_column(curves, column)
    return figures


def _select_independent_options(table: pd.DataFrame, options: Sequence[str]) -> list[str]:
    """Drop the options that the label columns or earlier options determine, as `world.wind` does `assumed.wind`."""
    runs = table.drop_duplicates(["run", *Label._fields])
    candidates = [option for option in options if option not in LABEL_OPTIONS] + ["launches"]
    selected: list[str] = []
    for option in sorted(dict.fromkeys(candidates), key=lambda option: option.startswith(("assumed.", "train."))):
        if runs.astype(str).fillna("").groupby([*COMPONENT_GROUPS, *selected])[option].nunique().max() > 1:
            selected.append(option)
    return selected


def _build_curves(table: pd.DataFrame, options: Sequence[str], axis_option: str | None = None) -> Curves:
    """Distinguish runs by `options` in the column `variant`, and by `axis_option` in the column `x`."""
    runs = table.drop_duplicates("run").set_index("run")
    variants = {
        run: " ".join(f"{name}={_format_option(row[name])}" for name in options if name != axis_option)
        for run, row in runs.iterrows()
    }
    keys = pd.DataFrame({"variant": table.run.map(variants), "x": table[axis_option] if axis_option else 0})
    results = pd.concat([keys, table.loc[:, :"run"].drop(columns="run")], axis=1)
    identity = ["variant", "x", *Label._fields, "k"]
    results = results.drop_duplicates(
        [*identity, get_objective(results).mean, "real_miss"]
    )  # several runs may repeat one setting
    if results.duplicated(identity).any():  # their code or data differs
        results["variant"] = (results.variant + " run " + table.run).str.strip()
    return Curves(results)


def _format_option(value: object) -> str:
    return "null" if pd.isna(value) else str(value)


def _plot_against_option(table: pd.DataFrame, options: Sequence[str], option: str) -> Figure:
    values = table[option]
    if values.isna().any() or not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        table = table.assign(**{option: values.map(_format_option)})
    rows = add_sigma_to_names(_build_curves(table, options, option).final)
    return plot_objective(rows.drop(columns=option, errors="ignore").rename(columns={"x": option}), option)


def _plot_against_column(curves: Curves, column: str) -> Figure:
    rows = add_agent_names(curves.final, exclude=[column])
    return plot_objective(rows if column == "sigma" else add_sigma_to_names(rows), column)


def _format_runs(curves: Curves, table: pd.DataFrame) -> str:
    """Tabulate each run's largest budget, and outside the nudge task every budget."""
    objective = curves.objective
    is_shown = (table.k == table.groupby("run").k.transform("max")) | (table.horizon > 0)
    final = curves.distinct.merge(table.loc[is_shown, [*COMPONENT_GROUPS, "trials", "horizon", "k"]].drop_duplicates())
    columns = {
        "agent": final.agent,
        **curves.format_sigma_column(final),
        "K": final.k.map(str),
        f"{objective.name} (interval\nover launches)": objective.format_intervals(final),
        "interval over\ntraining seeds": [
            f"({objective.format(row.seed_low)}, {objective.format(row.seed_high)})"
            if row.seed_count > 1
            else ("one seed" if row.seed_count else NOT_APPLICABLE)
            for row in final.itertuples()
        ],
    }
    unit = f"in {objective.unit}, " if objective.unit else ""
    return "\n" + format_columns(f"All {table.run.nunique()} finished runs, {unit}with 95 % intervals", columns)


def _split_by_environment(table: pd.DataFrame, options: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the rows of each environment, with the overrides that tell it from the others."""
    keys = [option for option in options if is_environment_key(option) and table[option].nunique() > 1]
    names = [
        " ".join(f"{key}={row[key]}" for key in keys if pd.notna(row[key]))
        for row in table[keys].to_dict("index").values()
    ]
    for name, rows in table.groupby(np.array(names)):
        yield str(name), rows
