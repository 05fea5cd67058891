"""Figures with one row per agent or approach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from courtyard.ball.nudge.baselines import MAX_BASELINE_TRIALS
from experiments.config.records import TrainingRecord
from experiments.figures.panels import name_agent
from experiments.figures.style import (
    BLACK,
    COLORS,
    GRAY,
    SMALL_FONT,
    PaperFigure,
    add_axes,
    add_legend,
    format_label,
    get_objective_limits,
    set_labels,
)
from experiments.reporting.curves import Curves, select_largest_budget
from experiments.reporting.names import format_sigma, get_display_name
from experiments.reporting.objective import has_values
from experiments.reporting.text import format_number

ROW_HEIGHT = 0.36
BAR_STYLES = {
    "measured": {"color": GRAY},
    "computed from p": {"facecolor": "white", "edgecolor": COLORS[0], "hatch": "////"},
    "spent once, on learning": {"color": COLORS[1]},
}


class Bar(NamedTuple):
    """One row of the figure of real trials. `kind` is a key of `BAR_STYLES`."""

    name: str
    trials: float
    note: str
    kind: str


def plot_agents(curves: Curves, baselines: pd.DataFrame | None = None) -> Figure:
    """Plot each setting's objective with its intervals and, outside the nudge task, its steps and model steps.

    Args:
        curves: The results.
        baselines: The table of control baselines, whose rows follow those of the settings.
    """
    table, objective = select_largest_budget(curves.distinct), curves.objective
    names = [name_agent(table.iloc[[index]]) for index in range(len(table))]
    if curves.table.sigma.nunique() > 1:
        names = [f"{name} σ={format_sigma(sigma)}" for name, sigma in zip(names, table.sigma, strict=True)]
    if table.k.nunique() > 1:
        names = [f"{name} K={k}" for name, k in zip(names, table.k, strict=True)]
    title = f"K = {table.k.iloc[0]:,}" if table.k.nunique() == 1 else ""
    if baselines is not None:
        table, names = pd.concat([table, baselines]), [*names, *(f"baseline: {name}" for name in baselines.approach)]
    labels = {"mean_steps": objective.steps_label, "model_steps": get_display_name("model_steps")}
    has_steps = baselines is not None or table.horizon.any() or not curves.is_courtyard
    columns = [column for column in labels if has_steps and has_values(table, column)]
    y, height = np.arange(len(table)), ROW_HEIGHT * len(table)
    figure = PaperFigure(figsize=(6.2 + 2.3 * len(columns), height + 1.15))

    axes = add_axes(figure, 2.3, 0.55, 3.6, height)
    mean, low, high = objective.scale * table[objective.columns].to_numpy().T
    axes.hlines(y, low, high, color=COLORS[0], alpha=0.25, lw=8, label="95 % over launches")
    if table.seed_low.notna().any():
        axes.hlines(
            y,
            objective.scale * table.seed_low,
            objective.scale * table.seed_high,
            color=BLACK,
            lw=1,
            label="95 % over training seeds",
        )
    axes.plot(mean, y, "o", color=COLORS[0], ms=4, clip_on=False, label=f"{objective.name} {title and 'at '}{title}")
    axes.set_xlim(get_objective_limits(objective, table))
    _set_row_names(axes, names)
    set_labels(axes, objective.label)
    add_legend(axes, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)

    for index, column in enumerate(columns):
        axes, values = add_axes(figure, 6.2 + 2.3 * index, 0.55, 2.0, height), table[column].astype(float)
        bars = axes.barh(y, values.fillna(0), 0.55, color=GRAY)
        axes.bar_label(bars, [format_number(value, ",.0f") for value in values], padding=3, **SMALL_FONT)
        axes.set(xlim=(0, 1.35 * max(1, values.fillna(0).max())), ylim=(len(y) - 0.5, -0.5), xticks=[], yticks=[])
        set_labels(axes, labels[column])
    return figure


def plot_real_trials(baselines: pd.DataFrame, records: Sequence[TrainingRecord]) -> Figure:
    """Plot the real trials that each approach spends per launch, and those that the agents spent on learning."""
    bars = []
    for row in baselines.itertuples():
        if row.computed:
            measured = f"{100 * row.measured_success:.0f} %" + " or more" * (row.imagined_trials > MAX_BASELINE_TRIALS)
            wins = f"wins {100 * row.success:.0f} % computed, {measured} measured"
            note = f"1 and {row.imagined_trials:,.0f} imagined; {wins}"
        elif row.real_trials and not row.success:
            note = "not reached"
        else:
            note = f"{row.real_trials:.1f}" + (f", {100 * row.unsolved:.0f} % unsolved" if row.unsolved > 0 else "")
        bars.append(Bar(row.approach, row.real_trials, note, "computed from p" if row.computed else "measured"))
    if not baselines.computed.any():
        bars.append(Bar("planning", 0, "not reached", "computed from p"))
    for name, trials in dict.fromkeys((record.name, record.trials) for record in records):
        bars.append(Bar(f"learning {name}", trials, f"{trials:,}", "spent once, on learning"))

    figure = PaperFigure(figsize=(7, ROW_HEIGHT * len(bars) + 1.0))
    axes = add_axes(figure, 1.7, 0.4, 5.1, ROW_HEIGHT * len(bars))
    for kind, style in BAR_STYLES.items():
        if selected := {index: bar for index, bar in enumerate(bars) if bar.kind == kind}:
            _, lengths, notes, _ = zip(*selected.values(), strict=True)
            container = axes.barh(list(selected), lengths, 0.6, label=kind, **style)  # type: ignore[arg-type]
            axes.bar_label(container, notes, padding=4, **SMALL_FONT)
    axes.set_xlim(0, 1.6 * max(3, *(bar.trials for bar in bars)))
    _set_row_names(axes, [bar.name for bar in bars], width=24)
    set_labels(axes, "mean real trials up to the first success")
    add_legend(axes, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


def _set_row_names(axes: Axes, names: Sequence[str], width: int = 34) -> None:
    axes.set_yticks(range(len(names)), [format_label(name, width) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
