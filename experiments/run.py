"""`python -m experiments.run`: evaluate every combination of the chosen settings."""

import atexit
import gc
import os
import sys
import traceback
from concurrent.futures import BrokenExecutor

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig
lazy from submitit.core.utils import UncompletedJobError

from experiments.config import CONFIG_DIRECTORY
from experiments.config.command_line import (
    COMMAND_VARIABLE,
    Arguments,
    allow_assumed_options,
    get_command,
    parse_arguments,
)
from experiments.config.composition_errors import describe_composition_error, validate_choices
from experiments.config.replay import expand_replay
from experiments.execution.job_status import JobFailedError, print_resume_command, report_job_status
from experiments.execution.optuna_defaults import register_optuna_defaults
from experiments.execution.sweeps import SweepCallback, summarise_sweep, wait_for_submitted_jobs
from experiments.execution.terminal import protect_standard_streams
lazy from courtyard.errors import InputError


@hydra.main(config_path=str(CONFIG_DIRECTORY), config_name="config", version_base="1.3")
def start_job(config: DictConfig) -> float:
    """Runs one job, possibly in a launcher's process, and returns the objective for a sweeper to maximise."""
    protect_standard_streams()
    with report_job_status(HydraConfig.get()):
        from experiments.execution.job import run_job  # not `lazy`, which the launchers cannot pickle

        return run_job(config, HydraConfig.get())


def main() -> None:
    """Runs the command line in `sys.argv`, and exits with status 1 if any job failed."""
    # Imports and tracing create millions of long-lived objects. Collecting them, and again at exit, costs a second.
    gc.set_threshold(1_000_000, 20, 20)
    atexit.register(gc.freeze)
    protect_standard_streams()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise its errors instead of printing them
    os.environ[COMMAND_VARIABLE] = get_command()
    SweepCallback.directory = None
    try:
        is_complete = _run_hydra(parse_arguments(sys.argv[1:]))
        if SweepCallback.directory is not None:
            is_complete = summarise_sweep(SweepCallback.directory, is_complete)
    except KeyboardInterrupt:
        if SweepCallback.directory is not None:
            print_resume_command("Interrupted. To resume", "hydra.sweep.dir", SweepCallback.directory)
        sys.stdout.flush()
        os._exit(130)  # every file is complete, and waiting for the worker threads could take minutes
    if not is_complete:
        sys.exit(1)


def _run_hydra(arguments: Arguments) -> bool:
    """Returns whether all jobs finished. Otherwise the cause has been printed."""
    try:
        arguments = allow_assumed_options(expand_replay(arguments))
        validate_choices(arguments)
        sys.argv[1:] = arguments.to_list()
        register_optuna_defaults()
        start_job()
    except JobFailedError:
        pass
    except BrokenExecutor:
        print("Error: a job's process was killed, and joblib cannot continue after that.", file=sys.stderr)
    except UncompletedJobError as error:
        wait_for_submitted_jobs()
        print(f"Error: {str(error).strip().partition('\n')[0]}", file=sys.stderr)
    except Exception as error:
        message = str(error) if isinstance(error, InputError) else describe_composition_error(error, arguments)
        print(f"Error: {message or (error if isinstance(error, OSError) else traceback.format_exc())}", file=sys.stderr)
    else:
        return True
    return False


if __name__ == "__main__":
    main()
