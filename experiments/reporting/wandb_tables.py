"""DataFrames as W&B tables and overlaid charts, within W&B's row limits."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import wandb

MAX_CHART_POINTS = 32  # per line


class _PlainTable(wandb.Table):
    """A table whose cells are JSON values already. `wandb.Table` would search each for media: 0.6 s per sweep."""

    def to_json(self, run_or_artifact: Any) -> dict[str, Any]:
        if not isinstance(run_or_artifact, wandb.Artifact):
            return super().to_json(run_or_artifact)
        rows, self.data = self.data, []
        description = super().to_json(run_or_artifact)
        self.data = rows
        return description | {"data": rows, "nrows": len(rows)}


def convert_table(name: str, table: pd.DataFrame) -> Iterator[tuple[str, wandb.Table]]:
    """Yield `table` under the key `name`. Rows beyond W&B's limit continue in NAME_2, NAME_3 and so on."""
    limit = wandb.Table.MAX_ARTIFACT_ROWS
    for index, start in enumerate(range(0, len(table), limit)):
        yield name + (f"_{index + 1}" if index else ""), _convert_rows(table[start : start + limit])


def plot_lines(rows: pd.DataFrame, x: str, metrics: Sequence[str]) -> Any:
    """Return one interactive chart of `metrics` against `x`, with a line per metric and value of the column `line`."""
    # A chart shows at most wandb.Table.MAX_ROWS rows, so long curves are sampled on a logarithmic grid.
    positions = np.unique(rows[x])
    point_count = max(2, min(MAX_CHART_POINTS, wandb.Table.MAX_ROWS // (rows.line.nunique() * len(metrics))))
    if len(positions) > point_count:
        rows = rows[rows[x].isin(positions[np.geomspace(1, len(positions), point_count).round().astype(int) - 1])]
    points = rows[[x, "line", *metrics]].melt([x, "line"])
    if len(metrics) > 1:
        points["line"] += " " + points.variable
    y = metrics[0] if len(metrics) == 1 else "value"
    table = _convert_rows(points[[x, "value", "line"]].rename(columns={"value": y, "line": "setting"}))
    return wandb.plot.line(table, x, y, stroke="setting", title=f"{' and '.join(metrics)} against {x}")


def _convert_rows(table: pd.DataFrame) -> wandb.Table:
    types = [{"b": bool, "i": float, "u": float, "f": float}.get(dtype.kind, str) for dtype in table.dtypes]
    converted = _PlainTable(columns=list(table.columns), dtype=types)
    # The columns are typed already. `add_data` would infer the type of every cell, at 0.1 ms per row.
    converted.data.extend(table.astype(object).where(table.notna(), None).to_numpy().tolist())
    return converted
