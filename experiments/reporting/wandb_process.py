"""The child process of a `Tracker`. It reads pickled messages from stdin, and prints its outcome as JSON."""

import gc
import json
import os
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

lazy import wandb

from experiments.config.records import COMPONENT_GROUPS
lazy from experiments.reporting.wandb_logger import RunLogger

# W&B's service also logs errors that lose no data, such as a failed feature probe.
UPLOAD_ERROR_PATTERN = re.compile("upload|artifact|filestream|runfiles|runupserter", re.IGNORECASE)


def open_run(
    config: dict[str, Any], options: dict[str, Any], timeouts: tuple[float, float]
) -> tuple[wandb.Run | None, str | None]:
    """Open a run: online if logged in and not told otherwise, else offline.

    Returns:
        The run, or None if W&B is disabled; and the reason why it is offline, if it should have been online.
    """
    mode = wandb.setup().settings.mode  # WANDB_MODE, or what `wandb offline` stored
    if mode == "disabled":
        return None, None
    reason = None
    try:
        if mode not in ("offline", "dryrun") and wandb.login(prompt=False, verify=False):
            return _init_run(config, options, "online", *timeouts), None
        if options["mode"] == "online":
            reason = "not logged in: run `wandb login`"
    except Exception as error:
        reason = _format_error(error)
    return _init_run(config, options, "offline", *timeouts), reason


def log_messages(run: wandb.Run, run_directory: Path, messages: Iterator[Any]) -> str | None:
    """Log `messages` and finish the run, as failed unless the last is `finish`. Return the first upload error."""
    logger, internal_log, exit_code = RunLogger(run, run_directory), Path(run.settings.log_internal), 1
    try:
        for method, *arguments in messages:
            if method == "finish":
                logger.log_run_directory()
                exit_code = 0
                break
            getattr(logger, method)(*arguments)
    finally:
        run.finish(exit_code)
    return _find_upload_error(internal_log)


def _init_run(
    config: dict[str, Any], options: dict[str, Any], mode: Any, init_timeout: float, finish_timeout: float
) -> wandb.Run:
    settings = wandb.Settings(
        save_code=False,
        disable_git=True,
        console="off",
        init_timeout=init_timeout,
        finish_timeout=finish_timeout,
        finish_timeout_raises=True,
        x_disable_stats=True,
        x_disable_meta=True,
        x_save_requirements=False,
    )
    component_names = {f"{group}_name": ",".join(config[group]) for group in COMPONENT_GROUPS}
    options = {name: value or None for name, value in options.items()} | {"mode": mode}
    return wandb.init(config=config | component_names, reinit="create_new", settings=settings, **options)


def _find_upload_error(internal_log: Path) -> str | None:
    """Return the first error in the run's log. `finish` does not raise when the server refuses an upload."""
    for line in internal_log.read_text(errors="replace").splitlines():
        with suppress(ValueError):
            entry = json.loads(line)
            if entry["level"].startswith("ERROR") and UPLOAD_ERROR_PATTERN.search(entry["msg"]):
                return _format_error(entry["msg"])
    return None


def _format_error(error: object) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def _receive_messages() -> Iterator[Any]:
    """Drain stdin in a thread, so that the job never blocks on a full pipe."""
    queue: SimpleQueue[Any] = SimpleQueue()

    def read_messages() -> None:
        with suppress(EOFError, pickle.UnpicklingError), open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
            while True:
                queue.put(pickle.load(pipe))
        queue.put(None)

    Thread(target=read_messages, daemon=True).start()
    return iter(queue.get, None)


def _print_json(record: dict[str, Any]) -> None:
    with suppress(BrokenPipeError):  # the job was killed
        os.write(sys.stdout.fileno(), json.dumps(record).encode() + b"\n")


def main() -> None:
    """Serve one tracker."""
    os.nice(5)  # the job comes first, yet a busy machine still gives the upload a share
    gc.disable()  # the imports and the tables allocate millions of objects, which all stay in use
    messages = _receive_messages()
    run_directory, config, options, timeouts = next(messages)
    run, error = None, None
    try:
        run, error = open_run(config, options, timeouts)
    except Exception as exception:
        error = _format_error(exception)
    _print_json({"is_disabled": run is None, "url": None if run is None or run.offline else run.url})
    try:
        upload_error = log_messages(run, run_directory, messages) if run else None
    except Exception as exception:
        upload_error = _format_error(exception)
    _print_json({"error": error or upload_error})
    gc.freeze()


if __name__ == "__main__":
    main()
