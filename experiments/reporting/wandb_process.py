"""The child process of a `Tracker`. It reads pickled messages from stdin, and prints its outcome as JSON."""

import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

lazy import wandb

from experiments.config.records import COMPONENT_GROUPS
from experiments.reporting.tracker import PENDING_MARKER, PROCESS_LOG
lazy from experiments.reporting.wandb_logger import RunLogger
lazy from experiments.reporting.wandb_verification import find_missing_upload

FATAL_WARNING = "Fatal error while uploading data"  # W&B prints this when it stops sending metrics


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


def register_attempt(run: wandb.Run, run_directory: Path) -> list[str]:
    """Add the run's ID to the pending marker, and return the IDs of the incomplete runs that it supersedes."""
    with (run_directory / PENDING_MARKER).open("r+") as marker:
        superseded_ids = [run_id for run_id in dict.fromkeys(marker.read().split()) if run_id != run.id]
        print(run.id, file=marker)
    if superseded_ids:
        run.config.update({"supersedes": superseded_ids}, allow_val_change=True)
    return superseded_ids


def log_messages(run: wandb.Run, run_directory: Path, messages: Iterator[Any]) -> bool:
    """Log `messages` and finish the run, as failed unless the last is `finish`. Return whether it was."""
    logger, exit_code = RunLogger(run, run_directory), 1
    try:
        for method, *arguments in messages:
            if method == "finish":
                logger.log_run_directory()
                exit_code = 0
                break
            getattr(logger, method)(*arguments)
    finally:
        run.finish(exit_code)
    return exit_code == 0


def verify_upload(run_path: str, files_directory: Path, process_log: Path, timeout: float) -> dict[str, str | None]:
    """Return the `error` of a finished online run, or a `verification_error` if the server cannot be queried."""
    if FATAL_WARNING in process_log.read_text(errors="replace"):
        return {"error": f"the server refused the metrics; see {process_log}"}
    try:
        return {"error": find_missing_upload(run_path, files_directory, timeout)}
    except Exception as error:
        return {"verification_error": _format_error(error)}


def _init_run(
    config: dict[str, Any], options: dict[str, Any], mode: Any, init_timeout: float, finish_timeout: float
) -> wandb.Run:
    settings = wandb.Settings(
        save_code=False,
        disable_code=True,
        disable_git=True,
        ignore_globs=("requirements.txt", "conda-environment.yaml", "wandb-metadata.json"),
        silent=False,  # `verify_upload` needs the warnings
        show_warnings=True,
        console="off",
        init_timeout=init_timeout,
        finish_timeout=finish_timeout,
        finish_timeout_raises=True,
    )
    component_names = {f"{group}_name": ",".join(config[group]) for group in COMPONENT_GROUPS}
    options = {name: value or None for name, value in options.items()} | {"mode": mode}
    return wandb.init(config=config | component_names, reinit="create_new", settings=settings, **options)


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
    messages = _receive_messages()
    run_directory, config, options, timeouts = next(messages)
    outcome: dict[str, Any] = {"error": None, "verification_error": None, "superseded_ids": []}
    run = None
    try:
        run, outcome["error"] = open_run(config, options, timeouts)
    except Exception as exception:
        outcome["error"] = _format_error(exception)
    url = None if run is None or run.offline else run.url
    _print_json({"is_disabled": run is None, "url": url})
    try:
        if run:
            outcome["superseded_ids"] = register_attempt(run, run_directory)
            run_path, files_directory = run.path, Path(run.dir)
            if log_messages(run, run_directory, messages) and url:
                outcome |= verify_upload(run_path, files_directory, run_directory / PROCESS_LOG, timeouts[0])
    except Exception as exception:
        outcome["error"] = outcome["error"] or _format_error(exception)
    _print_json(outcome)


if __name__ == "__main__":
    main()
