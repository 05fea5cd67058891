"""The end of a `-m` sweep: one report for the jobs that finished, and a line for each that did not."""

import shutil
import sys
import traceback
from pathlib import Path
from typing import Any, ClassVar

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
lazy import submitit

from experiments.config.command_line import get_override_key
from experiments.execution.job_status import FAILED_DIRECTORY, FINISHED_DIRECTORY, print_resume_command
lazy from courtyard.errors import InputError
lazy from experiments.results import combine_runs

# A job returns its success. With a fixed seed, a repeated search proposes the same trials, so it resumes.
OPTUNA_DEFAULTS = {"direction": "maximize", "sampler.seed": 0}


class SweepCallback(Callback):
    """Records the sweep's directory at its start, because Hydra skips `on_multirun_end` when a job fails."""

    directory: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Deletes the status files of an earlier sweep in the same directory, which may have had other jobs."""
        SweepCallback.directory = directory = Path(config.hydra.sweep.dir).absolute()
        for status in (FINISHED_DIRECTORY, FAILED_DIRECTORY):
            shutil.rmtree(directory / status, ignore_errors=True)
        if config.hydra.runtime.choices["hydra/sweeper"] == "optuna":
            _apply_optuna_defaults(config)


def wait_for_submitted_jobs(error: BaseException) -> None:
    """Waits for the jobs that submitit's launcher abandoned when it raised `error` for one that was killed.

    The launcher exposes no handles of its jobs, so they are taken from its frame in the traceback.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for jobs in list(frame.f_locals.values()):
            for job in jobs if isinstance(jobs, list) else []:
                if isinstance(job, submitit.Job):
                    job.wait()


def summarise_sweep(directory: Path, is_complete: bool) -> bool:
    """Combines the finished jobs and lists the failed ones.

    Args:
        directory: The sweep's directory.
        is_complete: Whether Hydra ended without an error.

    Returns:
        Whether everything succeeded. Otherwise the command that resumes the sweep has been printed.
    """
    finished, failed = (_list_status_files(directory, status) for status in (FINISHED_DIRECTORY, FAILED_DIRECTORY))
    try:
        if finished:
            print(combine_runs([directory / path.read_text(encoding="utf-8") for path in finished], directory))
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        is_complete = False
    for path in failed:
        reason = path.read_text(encoding="utf-8").partition("\n")[0]
        print(f"FAILED: job {path.stem}, see {path}: {reason}", file=sys.stderr)
    if failed or (finished and not is_complete):
        print_resume_command("To resume the sweep", "hydra.sweep.dir", directory)
    return is_complete and not failed


def _apply_optuna_defaults(config: DictConfig) -> None:
    """Hydra cannot make a default depend on the choice of sweeper, so these are set just before it is built."""
    overridden_keys = {get_override_key(override) for override in config.hydra.overrides.hydra}
    for name, value in OPTUNA_DEFAULTS.items():
        key = f"hydra.sweeper.{name}"
        if key not in overridden_keys and OmegaConf.select(config, key, default=...) is not ...:
            OmegaConf.update(config, key, value)


def _list_status_files(directory: Path, status: str) -> list[Path]:
    return sorted((directory / status).glob("[0-9]*.txt"), key=lambda path: int(path.stem))
