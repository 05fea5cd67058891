"""Line charts of the objective, of plans and of prediction errors. Many settings get more panels, not more lines."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from courtyard.economics import best_of_k
from experiments.figures.panels import Line, create_key, lay_out_panels, split_by_agent, split_by_agent_and_sigma
from experiments.figures.style import BLACK, GRAY, format_label, get_objective_limits, set_labels, set_log_axis
from experiments.reporting.curves import Curves
from experiments.reporting.names import get_display_name
from experiments.reporting.objective import Objective, get_objective, has_values

MAX_MARKED_POINTS = 8
TICK_STEPS = [1, 2, 2.5, 5, 10]
COUNT_COLUMNS = ("k", "trials", "horizon", "model_steps")  # 0 or NaN means that the column does not apply


def plot_objective_against_k(table: pd.DataFrame, p: float | None = None) -> Figure:
    """Plot the objective against the budget.

    Args:
        table: The columns of results.csv, and `agent` for each line's name.
        p: The chance that a random nudge wins, to draw the computed success of the best of K.
    """
    objective = get_objective(table)
    formula = [create_key(f"computed: 1 − (1 − p)^K,\np = {100 * p:.1f} %", ls="--")] if p is not None else []
    figure, grid = lay_out_panels(split_by_agent_and_sigma(table), [*_create_interval_keys(table), *formula])
    for axes, panel in grid:
        for line in panel.lines:
            _draw_objective(
                axes, objective, line.rows.k, line, has_band=len(panel.lines) <= 3 or table.sigma.nunique() <= 1
            )
        if p is not None:
            k = np.geomspace(table.k.min(), table.k.max(), 100)
            axes.plot(k, 100 * best_of_k(p, k), color=BLACK, ls="--", lw=1, label=formula[0].get_label())
        axes.set_ylim(get_objective_limits(objective, table))
        axes.locator_params(axis="y", nbins=5, steps=TICK_STEPS)
        set_log_axis(axes, table.k.unique())
        set_labels(axes, get_display_name("k"), objective.label, panel.title)
    return figure


def plot_objective(table: pd.DataFrame, x: str, title: str = "") -> Figure:
    """Plot the objective against the numeric or text column `x`. An agent without an `x` is a level line."""
    objective, is_numeric = get_objective(table), pd.api.types.is_numeric_dtype(table[x])
    positions = table[x].astype(float) if is_numeric else pd.Series(pd.factorize(table[x])[0], table.index)
    table = table.assign(position=positions.where(positions > 0) if x in COUNT_COLUMNS else positions)
    figure, grid = lay_out_panels(split_by_agent(table, title), _create_interval_keys(table))
    for axes, panel in grid:
        for line in panel.lines:
            rows = line.rows.dropna(subset="position").sort_values("position")
            if len(rows):
                _draw_objective(axes, objective, rows.position, line._replace(rows=rows))
            else:
                level = objective.scale * line.rows[objective.mean].iloc[0]
                axes.axhline(level, color=line.color, lw=1.3, label=format_label(line.name))
        values = np.unique(table.position.dropna())
        if not is_numeric:
            axes.set_xticks(values, [format_label(name, 60 // len(values) + 4) for name in table[x].unique()])
        elif x in COUNT_COLUMNS and x != "horizon":
            set_log_axis(axes, values, base=4 if x == "k" else 10)
        else:
            _set_numeric_axis(axes, values)
        axes.set_ylim(get_objective_limits(objective, table))
        axes.locator_params(axis="y", nbins=5, steps=TICK_STEPS)
        set_labels(axes, get_display_name(x), objective.label, panel.title)
    return figure


def plot_plans_against_k(curves: Curves) -> Figure:
    """Plot the imagined and the real miss, or outside the courtyard the return of a plan, against the budget."""
    table, (imagined, real) = curves.distinct.dropna(subset=curves.plan_columns, how="all"), curves.plan_columns
    is_marked = table.k.nunique() <= MAX_MARKED_POINTS
    styles: dict[str, dict[str, Any]] = {
        real: {"ls": "-", "marker": "o" if is_marked else "", "ms": 4},
        imagined: {"ls": ":", "marker": "x" if is_marked else "", "ms": 4},
    }
    styles = {column: style for column, style in styles.items() if has_values(table, column)}
    keys = [create_key(get_display_name(column), color=GRAY, **style) for column, style in styles.items()]
    figure, grid = lay_out_panels(split_by_agent_and_sigma(table), keys)
    values = np.nan_to_num(table[list(styles)].to_numpy(), posinf=0, neginf=0)
    for axes, panel in grid:
        for line in panel.lines:
            for column, style in styles.items():
                axes.plot(
                    line.rows.k, line.rows[column], color=line.color, lw=1.3, label=format_label(line.name), **style
                )
        axes.set_ylim(1.05 * min(0, values.min()), 1.05 * max(0, values.max()) + 1e-6)
        axes.locator_params(axis="y", nbins=4)
        set_log_axis(axes, table.k.unique())
        set_labels(
            axes,
            get_display_name("k"),
            "mean miss (m)" if curves.is_courtyard else "mean return of a plan",
            panel.title,
        )
    return figure


def plot_plan_error(table: pd.DataFrame, title: str, quantity: str) -> Figure:
    """Plot the distance between predicted and real `quantity` along a plan, from plan_error.csv with `agent`."""
    figure, grid = lay_out_panels(split_by_agent(table, title))
    for axes, panel in grid:
        for line in panel.lines:
            errors = line.rows.groupby("plan_step").error.mean()  # over training seeds
            axes.plot(errors, color=line.color, lw=1.3, label=format_label(line.name), clip_on=False)
        axes.set_ylim(0, max(0.01, 1.05 * np.nan_to_num(table.error, posinf=0).max()))
        set_labels(axes, "step of the plan", f"predicted to real {quantity}", panel.title)
    return figure


def _draw_objective(axes: Axes, objective: Objective, x: pd.Series, line: Line, has_band: bool = True) -> None:
    """Draw the objective, with its interval over launches as a band, and over training seeds as error bars."""
    mean, low, high = objective.scale * line.rows[objective.columns].to_numpy().T
    marker = "o" if len(x) <= MAX_MARKED_POINTS else None
    axes.plot(x.to_numpy(), mean, color=line.color, lw=1.3, marker=marker, ms=3.5, label=format_label(line.name))
    if len(x) == 1:
        axes.vlines(x, low, high, color=line.color, alpha=0.25, lw=7)
    elif has_band:
        axes.fill_between(x.to_numpy(), low, high, color=line.color, alpha=0.12, lw=0)
    if "seed_low" in line.rows and line.rows.seed_low.notna().any():
        shown = np.unique(np.geomspace(1, len(x), MAX_MARKED_POINTS).round().astype(int) - 1)
        rows, x = (line.rows, x) if marker else (line.rows.iloc[shown], x.iloc[shown])
        bars = axes.vlines(x, objective.scale * rows.seed_low, objective.scale * rows.seed_high, color=line.color, lw=1)
        shift_inches = 0.025 * (len(axes.lines) - 1)  # the bars of several lines would hide each other
        bars.set_transform(axes.transData + ScaledTranslation(shift_inches, 0, axes.figure.dpi_scale_trans))


def _create_interval_keys(table: pd.DataFrame) -> list[Artist]:
    keys: list[Artist] = [Patch(color=GRAY, alpha=0.25, lw=0, label="95 % over launches")]
    if "seed_low" in table and table.seed_low.notna().any():
        keys.append(create_key("95 % over training seeds", ls="", marker="|", ms=10))
    return keys


def _set_numeric_axis(axes: Axes, values: np.ndarray) -> None:
    """Use a logarithmic axis with room for zero if `values` span more than a decade, and tick at few values."""
    positive = values[values > 0]
    if len(positive) > 2 and values[0] >= 0 and positive[-1] > 10 * positive[0]:
        axes.set_xscale("symlog", linthresh=positive[0], linscale=0.4)
        axes.minorticks_off()
        axes.set_xlim(values[0] / 1.2 or -0.25 * positive[0], 1.2 * values[-1])
        ticks = values if len(values) <= 7 else np.unique([values[0], *np.geomspace(positive[0], positive[-1], 4)])
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    elif len(values) <= 7 and np.diff(values).min(initial=np.inf) > np.ptp(values) / 12:
        axes.set_xticks(values, [f"{value:g}" for value in values])
