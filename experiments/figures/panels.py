"""Split many lines into panels, and lay the panels out with their legends."""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.figures.style import BLACK, COLORS, PaperFigure, add_axes, add_legend, format_label, wrap_title

LEGEND_ROWS = 12


class Line(NamedTuple):
    """The rows of a table that are drawn in one color."""

    name: str
    color: Any
    rows: pd.DataFrame


class Panel(NamedTuple):
    """The lines that share one set of axes."""

    title: str
    lines: list[Line]


def name_agent(rows: pd.DataFrame) -> str:
    """Return the name of the agent in `rows`, which says so if it rests on one training seed."""
    return str(rows.agent.iloc[0]) + (" (one seed)" if "seed_count" in rows and rows.seed_count.max() == 1 else "")


def split_by_agent(table: pd.DataFrame, title: str) -> list[Panel]:
    """Return one line per agent, in as many panels as the palette requires."""
    agents = (rows for _, rows in table.groupby("agent", sort=False))
    return [
        Panel(title, [Line(name_agent(rows), color, rows) for color, rows in zip(COLORS, batch, strict=False)])
        for batch in batched(agents, len(COLORS), strict=False)
    ]


def split_by_agent_and_sigma(table: pd.DataFrame) -> list[Panel]:
    """Return one panel per agent with a line per σ, or one line per agent if there is at most one σ."""
    sigmas = np.unique(table.sigma.dropna())
    if len(sigmas) <= 1:
        return split_by_agent(table, f"σ = {sigmas[0]:g}" if len(sigmas) else "")
    colors = dict(zip(sigmas, map(tuple, colormaps["viridis"](np.linspace(0, 0.9, len(sigmas)))), strict=True))
    return [
        Panel(
            name_agent(agent_rows),
            [
                Line("any σ" if np.isnan(sigma) else f"σ = {sigma:g}", colors.get(sigma, COLORS[1]), rows)
                for sigma, rows in agent_rows.groupby("sigma", dropna=False)
            ],
        )
        for _, agent_rows in table.groupby("agent", sort=False)
    ]


def create_key(label: str, **style: Any) -> Line2D:
    """Return a legend entry for a line style that several lines share."""
    return Line2D([], [], **{"color": BLACK, "lw": 1, "label": label, **style})


def lay_out_panels(panels: list[Panel], keys: Sequence[Artist] = ()) -> tuple[Figure, list[tuple[Axes, Panel]]]:
    """Create axes for each panel. If each color has one meaning, the panels share a legend.

    Args:
        panels: The panels, in reading order.
        keys: Legend entries that follow those of the lines.
    """
    colors = {line.name: line.color for panel in panels for line in panel.lines}
    is_shared = len(panels) > 1 and len(set(colors.values())) == len(colors)
    legend_columns = -(-len(colors) // LEGEND_ROWS) if is_shared else 1
    legend_width = 2.0 + 1.2 * (legend_columns - 1) if is_shared else 2.7
    column_count = min(len(panels), (3 if len(panels) <= 9 else 5) if is_shared else 1 + (len(panels) > 3))
    width, height = (2.3, 1.8) if is_shared else (4.0, 2.8)
    title_height = 0.15 + 0.16 * max(wrap_title(panel.title, width).count("\n") + 1 for panel in panels)
    cell_width, cell_height = width + 0.75 + (0 if is_shared else legend_width), title_height + height + 0.55
    figure_width = column_count * cell_width + (legend_width if is_shared else 0)
    figure = PaperFigure(figsize=(figure_width, -(-len(panels) // column_count) * cell_height))

    def create_handles(colors: dict[str, Any]) -> list[Artist]:
        return [*(create_key(format_label(name), color=color, lw=1.5) for name, color in colors.items()), *keys]

    grid = []
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        axes = add_axes(figure, 0.65 + cell_width * column, title_height + cell_height * row, width, height)
        if not is_shared:
            add_legend(axes, create_handles({line.name: line.color for line in panel.lines}), bbox_to_anchor=(1.01, 1))
        grid.append((axes, panel))
    if is_shared:
        anchor = column_count * cell_width / figure_width, 1
        add_legend(figure, create_handles(colors), bbox_to_anchor=anchor, ncols=legend_columns)
    return figure, grid
