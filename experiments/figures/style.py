"""The style that all figures share. Margins are set in inches, since a layout engine would draw everything twice."""

import logging
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullLocator

from courtyard._internal.files import open_atomically
from experiments.reporting.objective import Objective

# Okabe and Ito's palette, which is safe for color blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GRAY, BLACK = "#8a8a8a", "#222222"
# STIX ships with matplotlib and matches the text of most papers. It also embeds three times as fast as the default.
FONT: dict[str, Any] = {"family": ["STIXGeneral", "DejaVu Sans"], "size": 10.5}
SMALL_FONT: dict[str, Any] = FONT | {"size": 9.5}
CHARACTERS_PER_INCH = 14
PNG_DPI = 150

logging.getLogger("fontTools").setLevel(logging.WARNING)  # it logs some 50 lines for each font that it embeds


class PaperFigure(Figure):
    """A figure that embeds TrueType fonts in PDF and PostScript. Publishers refuse matplotlib's default, Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure, with the arguments of `Figure.savefig`."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes at a position and size in inches, measured from the figure's top left corner."""
    figure_width, figure_height = figure.get_size_inches()
    bottom = figure_height - top - height
    axes = figure.add_axes((left / figure_width, bottom / figure_height, width / figure_width, height / figure_height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=SMALL_FONT["size"], labelfontfamily=FONT["family"], length=2.5)
    return axes


def set_labels(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Set the axis labels and the title at fixed positions, so that matplotlib need not measure the tick labels."""
    width, height = axes.get_position().size * axes.figure.get_size_inches()  # type: ignore[union-attr]
    axes.set_xlabel(x, parse_math=False, **FONT)
    axes.set_ylabel(y, **FONT)
    axes.xaxis.set_label_coords(0.5, -0.27 / height)
    axes.yaxis.set_label_coords(-0.42 / width, 0.5)
    axes.set_title(wrap_title(title, width), loc="left", y=1, parse_math=False, **FONT)


def add_legend(owner: Axes | Figure, handles: Sequence[Artist] | None = None, **options: Any) -> None:
    """Add a legend of `handles`, by default of all the labelled artists."""
    owner.legend(handles=handles, **{"loc": "upper left", "frameon": False, "prop": SMALL_FONT, **options})


def set_log_axis(axes: Axes, values: Sequence[float] | np.ndarray, base: int = 4) -> None:
    """Make the x axis logarithmic, with a few ticks in plain notation."""
    distinct = np.unique(values)
    powers = float(base) ** np.arange(25)
    inside = powers[(powers >= distinct[0]) & (powers <= distinct[-1])]
    ticks: list[float] = []
    min_ratio = (distinct[-1] / distinct[0]) ** (1 / 7)  # closer labels would overlap
    for tick in distinct if len(distinct) <= 4 or len(inside) < 2 else inside:
        if not ticks or tick >= min_ratio * ticks[-1]:
            ticks.append(tick)
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    axes.set_xlim(distinct[0] / 1.2, distinct[-1] * 1.2)


def get_objective_limits(objective: Objective, table: pd.DataFrame) -> tuple[float, float]:
    """Return the limits of an axis: the objective's range if it is finite, and else that of its values in `table`."""
    values = np.array(objective.limits) if np.isfinite(objective.limits).all() else table[objective.columns].to_numpy()
    low, high = objective.scale * np.nanmin(values), objective.scale * np.nanmax(values)
    margin = 0.02 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def wrap_title(title: str, width: float) -> str:
    """Wrap each line of `title` to `width` inches."""
    return "\n".join(textwrap.fill(line, int(width * CHARACTERS_PER_INCH)) for line in title.splitlines())


def format_label(name: str, width: int = 34) -> str:
    """Wrap a name for a legend or tick. A dollar would start mathtext, and a leading underscore would hide it."""
    return ("\u200b" if name.startswith("_") else "") + textwrap.fill(name, width).replace("$", r"\$")


def save_figure(figure: Figure, directory: Path, name: str) -> Path:
    """Save `figure` as NAME.png and NAME.pdf, and return the path of the first."""
    stem = re.sub(r"[^\w.=+-]", "_", name)
    for text in figure.findobj(Text):
        text.set_fontfeatures(["-liga"])  # type: ignore[attr-defined]  # a ligature embeds the font a second time
    with open_atomically(path := directory / f"{stem}.png") as file:
        figure.savefig(file, format="png", dpi=PNG_DPI, pil_kwargs={"compress_level": 1})
    with open_atomically(directory / f"{stem}.pdf") as file, matplotlib.rc_context({"pdf.compression": 1}):
        figure.savefig(file, format="pdf")
    return path
