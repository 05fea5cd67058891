"""Terminal output: progress bars, and streams that survive a closed pipe."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

_TOTAL_TICKS = 1_000_000


@contextmanager
def show_progress(title: str, fraction: float = 0.0) -> Iterator[Callable[[float], None]]:
    """Shows a progress bar if stderr is a terminal, and yields a function that takes the completed fraction."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(escape(title), total=_TOTAL_TICKS, completed=round(_TOTAL_TICKS * fraction))
        yield lambda fraction: progress.update(task, completed=_TOTAL_TICKS * fraction)


def protect_standard_streams() -> None:
    """Makes stdout and stderr discard output to a closed pipe and escape characters that they cannot encode."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__"):
            stream.flush()
            buffer = io.BufferedWriter(_PipeSafeFile(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True))


class _PipeSafeFile(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)
