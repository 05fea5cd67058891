"""One table, figures and a summary for several runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.figures.curves import plot_success, plot_success_against_k
from experiments.figures.rows import plot_agents
from experiments.figures.style import save_figure
from experiments.reporting.curves import Curves
from experiments.reporting.files import complete_label_columns, write_table
from experiments.reporting.names import add_agent_names, format_sigma
from experiments.reporting.text import NOT_APPLICABLE, format_interval, format_paragraphs, format_table

TARGET_SUCCESS = 0.8
LABEL_OPTIONS = ("noise.sigma", "train.trials", "train.seed", "horizon", "k")  # these are columns of results.csv


def write_combined_report(table: pd.DataFrame, options: Sequence[str], output_directory: Path) -> str:
    """Write combined.csv and its figures, and return the text to print.

    Args:
        table: The results of several runs, from `load_runs`.
        options: The columns of `table` that hold config values which differ between the runs.
        output_directory: The directory that receives the files.
    """
    write_table(output_directory / "combined.csv", table)
    table = complete_label_columns(table).sort_values(list(COMPONENT_GROUPS), kind="stable")
    options = _select_independent_options(table, options)
    curves = _build_curves(table, options)

    against_k = curves.table.groupby(["agent", "sigma"]).k.nunique().max() > 1
    figures = {}
    if len(curves.table) > 1:
        figures["combined"] = plot_success_against_k(curves.distinct) if against_k else plot_agents(curves)
    for option in options:
        figures[f"combined_vs_{option}"] = _plot_against_option(table, options, option)
    for column in ("sigma", "trials", "horizon"):
        values = table.groupby("run")[column].max() if column == "sigma" else table[column][table[column] > 0]
        if values.nunique() > 1:
            figures[f"combined_vs_{column}"] = _plot_against_column(curves, column)
    stems = [save_figure(figure, output_directory, name).stem for name, figure in figures.items()]
    files = f"Combined: {output_directory / 'combined.csv'}" + (f", with the figures {', '.join(stems)}" * bool(stems))
    return "\n".join(filter(None, [_format_runs(curves, table), _format_exchange_rate(curves), files]))


def estimate_trials_needed(trials: Sequence[int], success: Sequence[float]) -> str:
    """Return the real trials at which success first reaches `TARGET_SUCCESS`, interpolated in log(trials)."""
    reached = np.flatnonzero(np.asarray(success) >= TARGET_SUCCESS)
    if not len(reached):
        return f"> {trials[-1]:,}"
    if (index := int(reached[0])) == 0:
        return f"≤ {trials[0]:,}"
    bracket = slice(index - 1, index + 1)
    return f"{np.exp(np.interp(TARGET_SUCCESS, success[bracket], np.log(trials[bracket]))):,.0f}"


def _select_independent_options(table: pd.DataFrame, options: Sequence[str]) -> list[str]:
    """Drop the options that the label columns or earlier options determine, as `world.wind` does `assumed.wind`."""
    runs = table.drop_duplicates(["run", *Label._fields])
    candidates = [option for option in options if option not in LABEL_OPTIONS] + ["launches"]
    selected: list[str] = []
    for option in sorted(dict.fromkeys(candidates), key=lambda option: option.startswith("assumed.")):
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
    results = results.drop_duplicates([*identity, "success", "real_miss"])  # several runs may repeat one setting
    if results.duplicated(identity).any():  # their code or data differs
        results["variant"] = (results.variant + " run " + table.run).str.strip()
    return Curves(results)


def _format_option(value: object) -> str:
    return "null" if pd.isna(value) else str(value)


def _plot_against_option(table: pd.DataFrame, options: Sequence[str], option: str) -> Figure:
    values = table[option]
    if values.isna().any() or not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        table = table.assign(**{option: values.map(_format_option)})
    rows = _add_sigma_to_names(_build_curves(table, options, option).final)
    return plot_success(rows.drop(columns=option, errors="ignore").rename(columns={"x": option}), option)


def _plot_against_column(curves: Curves, column: str) -> Figure:
    rows = add_agent_names(curves.final, exclude=[column])
    return plot_success(rows if column == "sigma" else _add_sigma_to_names(rows), column)


def _add_sigma_to_names(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(agent=rows.agent + rows.sigma.map(" σ={:g}".format)) if rows.sigma.nunique() > 1 else rows


def _format_runs(curves: Curves, table: pd.DataFrame) -> str:
    """Tabulate each run's largest budget, and in a control task every budget."""
    is_shown = (table.k == table.groupby("run").k.transform("max")) | (table.horizon > 0)
    final = curves.distinct.merge(table.loc[is_shown, [*COMPONENT_GROUPS, "trials", "horizon", "k"]].drop_duplicates())
    columns = {
        "agent": final.agent,
        "σ": final.sigma.map(format_sigma),
        "K": final.k.map(str),
        "success (interval\nover launches)": map(
            format_interval, final.success, final.success_low, final.success_high, strict=True
        ),
    }
    if final.seed_count.any():
        columns["interval over\ntraining seeds"] = [
            f"({100 * row.seed_low:.1f}, {100 * row.seed_high:.1f})"
            if row.seed_count > 1
            else ("one seed" if row.seed_count else NOT_APPLICABLE)
            for row in final.itertuples()
        ]
    title = f"All {table.run.nunique()} finished runs, in %, with 95 % intervals"
    return "\n" + format_table(title, list(columns), zip(*columns.values(), strict=True))


def _format_exchange_rate(curves: Curves) -> str:
    learned = curves.final[curves.final.trials > 0]
    if learned.trials.nunique() < 2:
        return ""
    learned = _add_sigma_to_names(add_agent_names(learned, exclude=["trials"])).sort_values("trials", kind="stable")
    rows = (
        [str(agent), estimate_trials_needed(group.trials.tolist(), group.success.tolist())]
        for agent, group in learned.groupby("agent", sort=False)
    )
    return format_table(
        f"Real trials needed for {100 * TARGET_SUCCESS:g} % success", ["agent", "trials"], rows
    ) + format_paragraphs("Interpolated between the measured trial counts, on a logarithmic scale.")
