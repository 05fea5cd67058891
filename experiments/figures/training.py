"""One row per trained component: its losses, its predicted endings, and its held-out error by step."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.config.records import TrainingRecord
from experiments.figures.style import (
    COLORS,
    FONT,
    GRAY,
    PaperFigure,
    add_axes,
    add_legend,
    format_label,
    set_labels,
)

ROW_HEIGHT, COLUMN_WIDTH = 2.8, 3.2
MAX_ROWS_PER_COLUMN = 12
INNER_LEGEND: dict[str, Any] = {"frameon": True, "edgecolor": "none", "handlelength": 1, "labelspacing": 0.2}


def plot_training(records: Sequence[TrainingRecord], quality: pd.DataFrame | None) -> Figure:
    """Plot three panels for each record. `quality` is the table model_quality, or None if no record is a model."""
    block_count = -(-len(records) // MAX_ROWS_PER_COLUMN)
    row_count, panel_count = -(-len(records) // block_count), 1 if quality is None else 3
    figure = PaperFigure(figsize=((panel_count * COLUMN_WIDTH + 0.1) * block_count, ROW_HEIGHT * row_count))
    for index, record in enumerate(records):
        block, row = divmod(index, row_count)
        left, top = 0.75 + (panel_count * COLUMN_WIDTH + 0.1) * block, 0.45 + ROW_HEIGHT * row
        _draw_losses(add_axes(figure, left, top, 2.4, 1.8), record)
        if quality is not None and record.metrics:
            _draw_endings(add_axes(figure, left + COLUMN_WIDTH, top, 2.4, 1.8), record)
            _draw_errors(
                add_axes(figure, left + 2 * COLUMN_WIDTH, top, 2.4, 1.8), quality[quality.title == record.title]
            )
    return figure


def _draw_losses(axes: Axes, record: TrainingRecord) -> None:
    curves = {name: np.asarray(losses, float) for name, losses in record.losses.items() if len(losses)}
    for (name, losses), color in zip(curves.items(), cycle(COLORS)):
        axes.plot(losses, color=color, lw=1, marker="o" if len(losses) == 1 else "", label=format_label(name))
    if curves:
        losses = np.concatenate(list(curves.values()))
        axes.set_yscale("log" if losses.min() > 0 and losses.max() > 30 * losses.min() else "linear")
        axes.minorticks_off()
        add_legend(axes, loc="upper right")
    else:
        axes.text(0.5, 0.5, "no losses reported", ha="center", color=GRAY, **FONT)
    axes.locator_params(axis="x", nbins=4)
    set_labels(axes, "training step", "loss", record.title)


def _draw_endings(axes: Axes, record: TrainingRecord) -> None:
    axes.axline((0, 0), slope=1, color=GRAY, lw=0.8, label="exact")
    for index, name in enumerate("xy"):
        true, predicted = record.metrics["test"].true[:, index], record.metrics["test"].predicted[:, index]
        axes.plot(true, predicted, ".", ms=2, color=COLORS[index], label=name)
    add_legend(axes, markerscale=3, **INNER_LEGEND)
    set_labels(axes, "true ending (m)", "predicted ending (m)", "held-out trials")


def _draw_errors(axes: Axes, quality: pd.DataFrame) -> None:
    columns = {"median_error": "median", "p90_error": "90th percentile", "mean_error": "mean"}
    errors = 100 * quality[list(columns)].replace(np.inf, np.nan)
    if len(quality) == 1:  # a model that predicts only the ending
        axes.bar(["median", "90th pct.", "mean"], errors.iloc[0], 0.6, color=COLORS[:3])
    else:
        for (column, name), color in zip(columns.items(), COLORS, strict=False):
            axes.plot(quality.step, errors[column], color=color, lw=1.3, label=name)
        axes.set_xlim(left=0)
        add_legend(axes, **INNER_LEGEND)
    axes.set_ylim(0, 1.35 * errors.fillna(0).to_numpy().max() + 1e-3)
    x_label = f"after {quality.step.iloc[0]} steps" if len(quality) == 1 else "steps predicted"
    set_labels(axes, x_label, "error (cm)", "held-out error")
