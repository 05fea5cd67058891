"""One job: validate its config, open its run directory, measure, and report."""

import logging
import os
from contextlib import ExitStack, chdir
from pathlib import Path

from hydra.conf import HydraConf
from omegaconf import DictConfig

from experiments.config.command_line import COMMAND_VARIABLE
from experiments.config.files import find_user_config_files
from experiments.config.plan import RunPlan, build_plan
from experiments.config.preflight import validate_plan
from experiments.config.records import NAMED_GROUPS
from experiments.config.schema import resolve_config
from experiments.execution.compilation_cache import configure_compilation_cache
from experiments.execution.job_status import get_sweep_directory
from experiments.execution.measure import measure_plan
from experiments.execution.run_directory import Invocation, RunDirectory, open_run_directory
from experiments.execution.user_files import track_user_files
from experiments.reporting.tracker import Tracker, upload_if_pending
lazy from experiments.reporting.headline import read_objective
lazy from experiments.reporting.report import write_report


def run_job(config: DictConfig, hydra: HydraConf) -> float:
    """Runs or resumes one job, and returns its success, or else its return, at the largest budget over its settings."""
    # Set here, because a launcher starts the job in a new process. Jobs that share a GPU take only what they need.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for library in ("jax", "matplotlib"):  # Hydra's log handler would print their notices
        logging.getLogger(library).setLevel(logging.WARNING)

    config_directories = [Path(source.path) for source in hydra.runtime.config_sources if source.schema == "file"]
    with ExitStack() as stack:
        with chdir(hydra.runtime.cwd):  # paths in the config are relative to it, even with hydra.job.chdir=true
            config_files = find_user_config_files(hydra, config_directories)
            values = resolve_config(config)
            configure_compilation_cache(values["compilation_cache"] is not False)
            user_files = stack.enter_context(track_user_files(config_directories))
            for body in (*values[group].values() for group in NAMED_GROUPS if isinstance(values[group], dict)):
                user_files.add_component(body)
            user_files.add_component([values["train"]["data"], values["assumed"]])
            plan = build_plan(values, config_directories)
        validate_plan(plan)
        invocation = Invocation(os.environ.get(COMMAND_VARIABLE, ""), list(hydra.overrides.task), config_files)
        path = Path(hydra.runtime.output_dir)
        _finish_run(plan, stack.enter_context(open_run_directory(path, values, user_files, invocation)), hydra)
    return read_objective(path)


def _finish_run(plan: RunPlan, run_directory: RunDirectory, hydra: HydraConf) -> None:
    path, wandb_config, job_index = run_directory.path, plan.config.wandb, None
    if sweep_directory := get_sweep_directory(hydra):
        job_index = hydra.job.num
        if wandb_config.group is None and "WANDB_RUN_GROUP" not in os.environ:
            wandb_config = wandb_config.model_copy(update={"group": "-".join(sweep_directory.parts[-2:])})
    display_path = path.relative_to(hydra.runtime.cwd) if path.is_relative_to(hydra.runtime.cwd) else path

    if summary := run_directory.read_summary():
        print(f"{summary}\nThis run had already finished. Results: {display_path}", flush=True)
        if message := upload_if_pending(path, plan.values, wandb_config, job_index):
            print(message, flush=True)
        return
    with Tracker(path, plan.values, wandb_config, job_index) as tracker:
        measurements = measure_plan(plan, run_directory, tracker)
        summary = write_report(measurements, path, on_files=tracker.log_new_files)
        run_directory.mark_finished(summary)
        print(f"{summary}\nResults: {display_path}", flush=True)
        if message := tracker.finish():
            print(message, flush=True)
