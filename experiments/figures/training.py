"""One row per trained component: its losses, its predictions, and its held-out error by step."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from courtyard.training.metrics import ModelMetrics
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


def plot_training(records: Sequence[TrainingRecord]) -> Figure:
    """Plot each record's losses and, for a model, two panels for each held-out distribution."""
    distribution_count = max(len(record.metrics) for record in records)
    block_count = -(-len(records) // MAX_ROWS_PER_COLUMN)
    row_count, panel_count = -(-len(records) // block_count), 1 + 2 * distribution_count
    figure = PaperFigure(figsize=((panel_count * COLUMN_WIDTH + 0.1) * block_count, ROW_HEIGHT * row_count))
    for index, record in enumerate(records):
        block, row = divmod(index, row_count)
        left, top = 0.75 + (panel_count * COLUMN_WIDTH + 0.1) * block, 0.45 + ROW_HEIGHT * row
        _draw_losses(add_axes(figure, left, top, 2.4, 1.8), record)
        for offset, (distribution, metrics) in enumerate(record.metrics.items()):
            name = f"held-out {distribution}" if distribution_count > 1 else "held-out"
            for column, draw in enumerate((_draw_predictions, _draw_errors), start=1 + 2 * offset):
                draw(add_axes(figure, left + column * COLUMN_WIDTH, top, 2.4, 1.8), metrics, name)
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


def _draw_predictions(axes: Axes, metrics: ModelMetrics, name: str) -> None:
    """Draw the components that vary most, one for each color."""
    is_position, size = metrics.quantity == "position", metrics.true.shape[1]
    indices = np.sort(np.argsort(-metrics.true.var(axis=0), kind="stable")[: len(COLORS)])
    center = np.median(metrics.true[:, indices])
    axes.axline((center, center), slope=1, color=GRAY, lw=0.8, label="exact")
    for index, color in zip(indices, COLORS, strict=False):
        label = "xy"[index] if is_position else f"[{index}]" if size > 1 else metrics.quantity
        axes.plot(metrics.true[:, index], metrics.predicted[:, index], ".", ms=2, color=color, label=label)
    add_legend(axes, markerscale=3, ncols=1 + (len(indices) > 3), columnspacing=0.6, **INNER_LEGEND)
    quantity = "ending (m)" if is_position else f"{metrics.quantity} at step {metrics.steps[-1]}"
    note = f", {len(indices)} of {size:,} values" * (len(indices) < size)
    set_labels(axes, f"true {quantity}", f"predicted {quantity}", f"{name} trials{note}")


def _draw_errors(axes: Axes, metrics: ModelMetrics, name: str) -> None:
    scale, label = (100, "error (cm)") if metrics.quantity == "position" else (1, f"error of the {metrics.quantity}")
    errors = scale * np.array([metrics.median_error, metrics.p90_error, metrics.mean_error], float)
    errors[np.isinf(errors)] = np.nan
    if is_single_step := len(metrics.steps) == 1:  # a model that predicts only the ending
        axes.bar(["median", "90th pct.", "mean"], errors[:, 0], 0.6, color=COLORS[:3])
    else:
        for values, statistic, color in zip(errors, ("median", "90th percentile", "mean"), COLORS, strict=False):
            axes.plot(metrics.steps, values, color=color, lw=1.3, label=statistic)
        axes.set_xlim(left=0)
        add_legend(axes, **INNER_LEGEND)
    axes.set_ylim(0, 1.35 * np.nan_to_num(errors).max() or 1e-3)
    set_labels(axes, f"after {metrics.steps[0]} steps" if is_single_step else "steps predicted", label, f"{name} error")
