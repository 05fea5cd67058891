"""Tables, paragraphs and numbers as text of at most 80 columns."""

import io
import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table

LINE_WIDTH = 80
NOT_APPLICABLE = "–"


def format_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a table whose first column holds names. Names wrap, so that no number is truncated."""
    columns = [Column(header, justify="right", no_wrap=True) for header in headers[1:]]
    table = Table(
        Column(headers[0], overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0)
    )
    rows = list(rows)
    for row in rows:
        table.add_row(*row)
    # Unusually wide numbers, such as the miss of a diverged model, widen the table.
    cells = list(zip(headers, *rows, strict=True))[1:]
    numbers_width = sum(2 + max(cell_len(line) for cell in column for line in cell.split("\n")) for column in cells)
    return format_paragraphs(title) + _render([table], max(LINE_WIDTH, numbers_width + 10))


def format_paragraphs(*paragraphs: str) -> str:
    """Wrap each paragraph."""
    return _render(paragraphs, LINE_WIDTH)


def format_number(value: float, specification: str = ".2f") -> str:
    """Format `value`, or a dash if it is NaN."""
    return NOT_APPLICABLE if math.isnan(value) else format(value, specification)


def format_percent(fraction: float, sign: str = "") -> str:
    """Format a fraction in percent, without the unit. `sign="+"` always shows the sign."""
    return format_number(100 * fraction + 0.0, f"{sign}z.1f")


def format_interval(value: float, low: float, high: float, sign: str = "") -> str:
    """Format a fraction and its interval in percent."""
    return f"{format_percent(value, sign)} ({format_percent(low, sign)}, {format_percent(high, sign)})"


def _render(items: Iterable[str | Table], width: int) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, markup=False, emoji=False, highlight=False, color_system=None)
    for item in items:
        console.print(item)
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())
