"""One process at a time writes to a run directory."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from courtyard import InputError

LOCK_FILE = ".lock"


@contextmanager
def lock_run_directory(run_directory: Path) -> Iterator[None]:
    """Holds the directory's lock, or raises an `InputError` that names the lock file and its owner."""
    path = run_directory / LOCK_FILE
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another run is writing to {run_directory}: {_describe_owner(path)} holds the lock file {path}. "
            "Wait for it, or choose another hydra.run.dir. If that process has ended, delete the lock file."
        ) from None
    try:
        # Without flock, filelock falls back to a soft lock, which writes the same two lines itself.
        if not isinstance(lock, filelock.SoftFileLock):
            with suppress(OSError):
                path.write_text(f"{os.getpid()}\n{socket.gethostname()}\n")
        yield
    finally:
        lock.release()


def _describe_owner(path: Path) -> str:
    with suppress(OSError, ValueError):
        process_id, host, *_ = path.read_text().splitlines()
        return f"process {process_id} on host {host}"
    return "an unknown process"
