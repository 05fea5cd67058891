"""Per-launch outcomes as one Parquet file, written one chunk at a time."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from courtyard._internal.files import open_atomically
from experiments.config.records import Label


def write_outcomes(path: Path, labels: Sequence[Label], k: int, chunks: Iterable[tuple[int, np.ndarray]]) -> None:
    """Write one row per setting and launch.

    Args:
        path: The Parquet file.
        labels: One label per setting.
        k: The budget at which the outcomes were measured.
        chunks: Pairs of the first launch's index and a structured array of shape (setting, launch).
    """
    with open_atomically(path) as file, ExitStack() as stack:
        writer = None
        for first_launch, outcomes in chunks:
            table = _build_table(labels, k, first_launch, outcomes)
            writer = writer or stack.enter_context(
                pq.ParquetWriter(file, table.schema, use_dictionary=[*Label._fields, "k"], write_statistics=False)
            )
            writer.write_table(table)


def _build_table(labels: Sequence[Label], k: int, first_launch: int, outcomes: np.ndarray) -> pa.Table:
    setting, launch = np.indices(outcomes.shape, np.int32).reshape(2, -1)
    columns = {}
    for name, values in zip(Label._fields, zip(*labels, strict=True), strict=True):
        column = pa.array(values)
        columns[name] = (column.dictionary_encode() if pa.types.is_string(column.type) else column).take(setting)
    measured = {name: outcomes[name].ravel() for name in outcomes.dtype.names or ()}
    return pa.table({**columns, "k": np.full_like(launch, k), "launch": first_launch + launch, **measured})
