"""Atomic file writes, and `.npz` archives without pickle."""

import os
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from courtyard.errors import InputError

UNFINISHED = ".unfinished"


@contextmanager
def open_atomically(path: Path | str) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` only once it is complete and flushed."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}{UNFINISHED}")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically, as UTF-8."""
    with open_atomically(path) as file:
        file.write(text.encode())


def write_arrays(path: Path | str, arrays: dict[str, Any]) -> None:
    """Write named arrays atomically, as an `.npz` archive."""
    with open_atomically(path) as file:
        np.savez(file, **arrays)


def read_arrays(path: Path | str, description: str, names: Container[str] | None = None) -> dict[str, np.ndarray]:
    """Read the arrays of an `.npz` archive that are in `names`, by default all.

    `description` names the archive's contents in the `InputError` for a missing or damaged file.
    """
    arrays, problem = {}, f"{path} is damaged, or is not an .npz file"
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for name in archive.files:
                if names is None or name in names:
                    problem = f"{name} in {path} is damaged, or is not a numeric array"
                    arrays[name] = np.asarray(archive[name])
    except FileNotFoundError:
        raise InputError(f"Cannot read {description}: there is no file {path}.") from None
    except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {description}: {problem} ({error}).") from None
    return arrays
