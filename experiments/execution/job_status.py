"""What surrounds a job: its error message, its status in a sweep, and the command that resumes it."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hydra.conf import HydraConf
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from experiments.config.command_line import format_resume_command
from experiments.execution.run_record import RECORD_FILE
lazy from courtyard._internal.files import write_text
lazy from courtyard.errors import InputError

FINISHED_DIRECTORY, FAILED_DIRECTORY = ".finished", ".failed"


class JobFailedError(Exception):
    """A job has failed and printed why. `sys.exit` in one job would end a whole sweep."""


def get_sweep_directory(hydra: HydraConf) -> Path | None:
    """Returns the absolute directory of the sweep, or None outside a sweep."""
    return Path(hydra.runtime.cwd, hydra.sweep.dir) if hydra.mode == RunMode.MULTIRUN else None


@contextmanager
def report_job_status(hydra: HydraConf) -> Iterator[None]:
    """Prints why the enclosed job failed, since Hydra shows only the first failure of a sweep.

    A sweep's jobs may run on other hosts, so each also leaves a status file. It counts as failed until it has
    finished, which covers a job that is killed.
    """
    run_directory, sweep_directory = Path(hydra.runtime.output_dir), get_sweep_directory(hydra)

    def write_status(status: str, text: str) -> None:
        if sweep_directory:
            write_text(sweep_directory / status / f"{hydra.job.num}.txt", text)

    try:
        write_status(FAILED_DIRECTORY, "It was killed before it finished.\n")
        yield
        if sweep_directory:
            write_status(FINISHED_DIRECTORY, os.path.relpath(run_directory, sweep_directory))
            (sweep_directory / FAILED_DIRECTORY / f"{hydra.job.num}.txt").unlink()
    except KeyboardInterrupt:
        if not sweep_directory:
            print_resume_command("Interrupted. To resume", "hydra.run.dir", run_directory)
        raise
    except Exception as error:
        is_expected = isinstance(error, InputError | OSError | OmegaConfBaseException)
        # `str` omits the notes that JAX adds to an exception.
        reason = str(error) if is_expected else f"{type(error).__name__}: {error}"
        details = "" if is_expected else traceback.format_exc()
        subject = f"Job {hydra.job.num} ({hydra.job.override_dirname}) failed" if sweep_directory else "Error"
        print(f"{details}{subject}: {reason}", file=sys.stderr, flush=True)
        if not sweep_directory and not isinstance(error, InputError) and (run_directory / RECORD_FILE).exists():
            print_resume_command("To resume", "hydra.run.dir", run_directory)
        with suppress(OSError):
            run_directory.rmdir()  # succeeds only if Hydra created it and nothing was written
        if not sweep_directory:
            sys.exit(1)
        with suppress(OSError):
            write_status(FAILED_DIRECTORY, f"{reason.strip()}\n\n{details}")
        raise JobFailedError(reason) from None


def print_resume_command(introduction: str, key: str, directory: Path) -> None:
    """Prints the command line again, with the config key `key` set to `directory`."""
    print(f"{introduction}:\n{format_resume_command(key, directory)}", file=sys.stderr, flush=True)
