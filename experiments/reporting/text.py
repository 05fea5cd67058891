"""Tables, paragraphs and numbers as text of at most 80 columns."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence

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


def format_columns(title: str, columns: Mapping[str, Iterable[str]], keep_empty: bool = False) -> str:
    """Format a table from its cells by header, and omit the columns that apply to no row unless `keep_empty`."""
    cells = {header: list(column) for header, column in columns.items()}
    cells = {header: column for header, column in cells.items() if keep_empty or set(column) != {NOT_APPLICABLE}}
    return format_table(title, list(cells), zip(*cells.values(), strict=True))


def format_paragraphs(*paragraphs: str) -> str:
    """Wrap each paragraph."""
    return _render(paragraphs, LINE_WIDTH)


def format_number(value: float, specification: str = ".2f") -> str:
    """Format `value`, or a dash if it is NaN."""
    return NOT_APPLICABLE if math.isnan(value) else format(value, specification)


def format_percent(fraction: float, sign: str = "") -> str:
    """Format a fraction in percent, without the unit. `sign="+"` always shows the sign."""
    return format_number(100 * fraction + 0.0, f"{sign}z.1f")


def format_significant(value: float, sign: str = "") -> str:
    """Format a value of any magnitude with at least four significant digits."""
    return format_number(value, sign + ("z,.0f" if 1000 <= abs(value) < 1e9 else "z#.4g" if value else "z.0f"))


def _render(items: Iterable[str | Table], width: int) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, markup=False, emoji=False, highlight=False, color_system=None)
    for item in items:
        console.print(item)
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())
