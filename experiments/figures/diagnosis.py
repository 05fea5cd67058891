"""The reliability diagram, beside the success or return that each remedy regains."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.figures.panels import Line, split_by_agent
from experiments.figures.style import BLACK, COLORS, GRAY, PaperFigure, add_axes, add_legend, format_label, set_labels
from experiments.reporting.curves import Curves
from experiments.reporting.names import get_display_name
from experiments.reporting.objective import SUCCESS, Objective

PANEL_HEIGHT, ROW_HEIGHT = 2.6, 3.55
RELIABILITY_WIDTH, REMEDIES_WIDTH = 5.7, 6.8
MIN_JOINED_LAUNCHES = 10  # a smaller bin is drawn as a lone dot, because its success is mostly noise


def plot_diagnosis(curves: Curves, calibration: pd.DataFrame, remedies: pd.DataFrame | None) -> Figure:
    """Plot calibration on the left and the remedies on the right, for up to six agents per row.

    Args:
        curves: The results.
        calibration: Rows of calibration.csv with `agent`. If it is empty, there is no reliability diagram.
        remedies: Rows of diagnosis.csv with `agent`, one per agent and remedy; or None.
    """
    panels, objective, suffix = split_by_agent(curves.featured, ""), curves.objective, curves.format_sigma(" at σ = {}")
    left_width = RELIABILITY_WIDTH if len(calibration) else 0
    figure = PaperFigure(figsize=(left_width + REMEDIES_WIDTH * (remedies is not None), ROW_HEIGHT * len(panels)))
    for index, panel in enumerate(panels):
        top = 0.35 + ROW_HEIGHT * index
        if len(calibration):
            axes = add_axes(figure, 0.65, top, PANEL_HEIGHT, PANEL_HEIGHT)
            _draw_reliability(axes, panel.lines, calibration)
            set_labels(axes, "claimed success (%)", "real success (%)", f"Calibration{suffix}")
        names = [line.rows.agent.iloc[0] for line in panel.lines]
        if remedies is not None and remedies.agent.isin(names).any():
            axes = add_axes(figure, left_width + 2.1, top, 3.2, PANEL_HEIGHT)
            _draw_remedies(axes, objective, remedies[remedies.agent.isin(names)])
            set_labels(
                axes,
                f"points of {objective.name}" if objective.unit else objective.name,
                title=f"{objective.name.capitalize()} regained{suffix}",
            )
    return figure


def _draw_reliability(axes: Axes, lines: list[Line], calibration: pd.DataFrame) -> None:
    axes.plot([0, 100], [0, 100], "--", color=GRAY, lw=0.8, label="perfect calibration")
    for line in lines:
        rows = calibration[calibration.agent == line.rows.agent.iloc[0]]
        if rows.empty:  # an agent without a model claims nothing
            continue
        # The bins of all training seeds are pooled.
        totals = rows[["claimed", "success"]].mul(rows.launches, axis=0).join(rows.launches)
        totals = totals.groupby(rows.claimed_from).sum()
        claimed, success = 100 * totals.claimed / totals.launches, 100 * totals.success / totals.launches
        joined = totals.launches >= min(MIN_JOINED_LAUNCHES, totals.launches.max())
        axes.plot(claimed[joined], success[joined], "-o", color=line.color, lw=0.8, ms=2, label=format_label(line.name))
        area = 4 + 160 * totals.launches / totals.launches.sum()
        axes.scatter(claimed, success, area, line.color, alpha=0.6, lw=0, clip_on=False)
    axes.scatter([], [], 80, GRAY, alpha=0.6, lw=0, label="area: share of the launches")
    axes.set(xlim=(-3, 103), ylim=(-3, 103), xticks=[0, 50, 100], yticks=[0, 50, 100])
    add_legend(axes, bbox_to_anchor=(1.03, 1))


def _draw_remedies(axes: Axes, objective: Objective, remedies: pd.DataFrame) -> None:
    row_indices, names = pd.factorize(remedies.agent)
    remedy_indices, remedy_names = pd.factorize(remedies.remedy)
    bar_height = min(0.7, 0.25 * len(names)) / len(remedy_names)
    y = row_indices + bar_height * (remedy_indices - (len(remedy_names) - 1) / 2)
    for index, remedy in enumerate(remedy_names):
        selected = remedy_indices == index
        gains = objective.scale * remedies.gain[selected]
        axes.barh(y[selected], gains, 0.92 * bar_height, color=COLORS[index], label=get_display_name(remedy))
    has_changed = remedies.changed.to_numpy() > 0
    if has_changed.any():
        low, high = objective.scale * remedies.gain_low[has_changed], objective.scale * remedies.gain_high[has_changed]
        axes.hlines(y[has_changed], low, high, color=BLACK, lw=0.7, label="paired 95 %")
    if not has_changed.all():
        unchanged = y[~has_changed]
        axes.plot(np.zeros_like(unchanged), unchanged, "o", color=GRAY, ms=2.5, label="no change")
    axes.set_yticks(range(len(names)), [format_label(name, 30) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    left, right = axes.get_xlim()
    right = max(right, 10 if objective is SUCCESS else 0)  # a few points should look small
    axes.set_xlim(min(left, -0.03 * right), right)
    axes.locator_params(axis="x", nbins=5)
    add_legend(axes, bbox_to_anchor=(1.01, 1))
