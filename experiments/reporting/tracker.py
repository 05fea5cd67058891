"""A job's connection to Weights & Biases.

W&B runs in a child process, `wandb_process`. A slow server therefore blocks nothing, the job's environment variables
stay as they are, and a job that is killed is still marked as failed.
"""

import json
import os
import pickle
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from experiments.config.records import WandbConfig

PENDING_MARKER = Path("wandb", "upload-pending")  # lists the IDs of the runs opened since the last complete one
PROCESS_LOG = Path("wandb", "process.log")
FAILURE_TIMEOUT_SECONDS = 5
DISABLED_MESSAGE = "W&B: switched off."


class Timeouts(NamedTuple):
    """Seconds to wait for the server when a W&B run is opened (or verified) and when it is finished."""

    init: float
    finish: float


JOB_TIMEOUTS, UPLOAD_TIMEOUTS = Timeouts(init=10, finish=20), Timeouts(init=20, finish=300)


class Tracker:
    """A context manager that holds one W&B run open. Unless `finish` is called inside it, the run is marked failed.

    No method raises because of W&B, and only `finish` waits for it.
    """

    def __init__(
        self,
        run_directory: Path,
        config: dict[str, Any],
        wandb_config: WandbConfig,
        job_index: int | None = None,
        timeouts: Timeouts = JOB_TIMEOUTS,
    ) -> None:
        """Describe the run.

        Args:
            run_directory: The directory whose tables, figures and losses are logged.
            config: The resolved config.
            wandb_config: The `wandb.*` keys, which take precedence over W&B's environment variables.
            job_index: The job's number in a multirun, which is appended to `WANDB_RUN_ID`.
            timeouts: How long to wait for the server.
        """
        self.run_directory = run_directory.absolute()
        self.is_logged = False
        self._timeouts = timeouts
        self._arguments = self.run_directory, config, wandb_config.model_dump(), tuple(timeouts)
        self._environment = _build_environment(self.run_directory, wandb_config, job_index)
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        """Start the W&B process, which opens the run."""
        if self._environment.get("WANDB_MODE") != "disabled":
            (self.run_directory / PENDING_MARKER).parent.mkdir(parents=True, exist_ok=True)
            (self.run_directory / PENDING_MARKER).touch()
            with (self.run_directory / PROCESS_LOG).open("wb") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "experiments.reporting.wandb_process"],
                    bufsize=0,  # `readline` must not consume what `communicate` reads next
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=self._environment,
                    process_group=0,  # Ctrl-C must not reach it: it has to report the interruption
                )
            self._send(self._arguments)
        return self

    def __exit__(self, *exception_info: object) -> None:
        """Close the pipe to the W&B process, which marks an unfinished run as failed."""
        if self._process and self._process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=FAILURE_TIMEOUT_SECONDS)

    def log_losses(self, title: str, losses: ArrayLike | Mapping[str, ArrayLike]) -> None:
        """Log the newest losses of the model `title`: an array, or arrays by curve name."""
        curves = losses if isinstance(losses, Mapping) else {"loss": losses}
        self._send(
            ("log_losses", title, {name: np.asarray(values, float).ravel().tolist() for name, values in curves.items()})
        )

    def log_progress(self, stage: str, fraction: float) -> None:
        """Log the completed fraction of `stage`, such as training or evaluation."""
        self._send(("log_progress", stage, float(fraction)))

    def log_new_files(self) -> None:
        """Start to log the tables and figures that are in the run directory by now."""
        self._send(("log_new_files",))

    def finish(self) -> str:
        """Log the rest of the run directory, close the run, and return a line that says where it went."""
        if not self._process:
            return DISABLED_MESSAGE
        self._send(("finish",))
        outcome = self._wait_for_outcome(self._process)
        self.is_logged = not outcome["error"]
        directory = self.run_directory
        shown = directory.relative_to(Path.cwd()) if directory.is_relative_to(Path.cwd()) else directory
        hint = f"To upload: python -m experiments.upload {shlex.quote(str(shown))}"
        if not self.is_logged:
            return f"W&B failed ({outcome['error']}). The local results are complete. {hint}"
        (directory / PENDING_MARKER).unlink(missing_ok=True)
        if outcome["is_disabled"]:
            return DISABLED_MESSAGE
        superseded_ids = ", ".join(outcome["superseded_ids"])
        note = f" (supersedes the incomplete runs {superseded_ids})" if superseded_ids else ""
        if error := outcome["verification_error"]:
            return f"W&B: {outcome['url']}{note} may be incomplete, as it could not be read back ({error}). {hint}"
        return f"W&B: {outcome['url']}{note}" if outcome["url"] else f"W&B is offline{note}. {hint}"

    def _wait_for_outcome(self, process: subprocess.Popen[bytes]) -> dict[str, Any]:
        """Merge the lines of JSON that the process prints when the run is open and when it is finished."""
        assert process.stdout
        try:
            outcome = json.loads(process.stdout.readline())
            # W&B's own timeout covers only the end of a run, but logging a table also waits for the server.
            timeout = 1.5 * (self._timeouts.finish + self._timeouts.init) if outcome["url"] else None
            return outcome | json.loads(process.communicate(timeout=timeout)[0])
        except subprocess.TimeoutExpired as error:
            process.kill()
            return {"error": f"the upload took more than {error.timeout:g} s"}
        except ValueError:
            return {"error": f"its process ended unexpectedly; see {self.run_directory / PROCESS_LOG}"}

    def _send(self, message: tuple[Any, ...]) -> None:
        if self._process and self._process.stdin and not self._process.stdin.closed:
            with suppress(BrokenPipeError):  # `finish` reports a process that has ended
                self._process.stdin.write(pickle.dumps(message))


def upload_if_pending(
    run_directory: Path, config: dict[str, Any], wandb_config: WandbConfig, job_index: int | None = None
) -> str | None:
    """Log a finished run whose earlier upload failed, and return where it went; return None if none failed."""
    if not (run_directory / PENDING_MARKER).exists():
        return None
    with Tracker(run_directory, config, wandb_config, job_index) as tracker:
        return tracker.finish()


def _build_environment(run_directory: Path, wandb_config: WandbConfig, job_index: int | None) -> dict[str, str]:
    environment = {"WANDB_DIR": str(run_directory), "WANDB_PROJECT": "courtyard", **os.environ}
    environment.setdefault("WANDB_DATA_DIR", str(run_directory))  # an offline run's tables are staged here
    environment["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin at start-up
    package_root = str(Path(__file__).parents[2])
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [package_root, os.environ.get("PYTHONPATH")]))
    if wandb_config.mode:
        environment["WANDB_MODE"] = wandb_config.mode
    if job_index is not None and environment.get("WANDB_RUN_ID"):
        environment["WANDB_RUN_ID"] += f"-{job_index}"
    return environment
