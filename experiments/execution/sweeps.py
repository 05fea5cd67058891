"""The end of a `-m` sweep: one report for the jobs that finished, and a line for each that did not."""

import glob
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from hydra.experimental.callback import Callback
from omegaconf import DictConfig
lazy import submitit

from experiments.execution.job_status import FAILED_DIRECTORY, FINISHED_DIRECTORY, print_resume_command
lazy from courtyard.errors import InputError
lazy from experiments.results import combine_runs


class SweepCallback(Callback):
    """Records the sweep's state at its start, because Hydra skips `on_multirun_end` when a job fails."""

    directory: ClassVar[Path | None] = None
    launcher: ClassVar[DictConfig | None] = None
    earlier_job_ids: ClassVar[set[str]] = set()  # submitted by earlier sweeps in the same directory

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Deletes the status files of an earlier sweep in the same directory, which may have had other jobs."""
        SweepCallback.directory = directory = Path(config.hydra.sweep.dir).absolute()
        for status in (FINISHED_DIRECTORY, FAILED_DIRECTORY):
            shutil.rmtree(directory / status, ignore_errors=True)
        SweepCallback.launcher = config.hydra.launcher
        SweepCallback.earlier_job_ids = _list_submitted_job_ids(config.hydra.launcher)


def wait_for_submitted_jobs() -> None:
    """Waits for the sweep's other jobs, which submitit's launcher abandons when one is killed."""
    launcher = SweepCallback.launcher
    assert launcher is not None
    for job_id in _list_submitted_job_ids(launcher) - SweepCallback.earlier_job_ids:
        if launcher["_target_"].endswith("SlurmLauncher"):
            submitit.SlurmJob(launcher["submitit_folder"], job_id).wait()
        else:
            with suppress(ChildProcessError):  # a local job's ID is that of a child process, which may have ended
                os.waitpid(int(job_id), 0)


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


def _list_submitted_job_ids(launcher: DictConfig) -> set[str]:
    """Reads the IDs from the names of submitit's files. Its directory may hold placeholders, such as `%j`."""
    if "submitit_folder" not in launcher:
        return set()
    pattern = re.sub("%[jAat]", "*", glob.escape(launcher["submitit_folder"]))
    return {Path(path).name.removesuffix("_submitted.pkl") for path in glob.glob(f"{pattern}/*_submitted.pkl")}


def _list_status_files(directory: Path, status: str) -> list[Path]:
    return sorted((directory / status).glob("[0-9]*.txt"), key=lambda path: int(path.stem))
