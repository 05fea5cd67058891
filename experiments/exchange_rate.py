"""Measure success against the real trials spent on learning, and the trials that each agent needs for 80 %.

Where the environment defines no success, the return and a return level take their place.
Each agent, trial count and training seed is one resumable run. Repeat the command to finish those that are missing.
Further arguments, such as task=dock, environment=NAME or --config-dir conf, are passed to every run.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

from courtyard import InputError
from experiments.config.command_line import format_override
from experiments.execution.terminal import protect_standard_streams
from experiments.results import add_return_level_option, combine_runs

DEFAULT_TRIAL_COUNTS = {
    "ppo": (100, 300, 1_000, 3_000, 10_000, 100_000),
    "imagination": (30, 100, 300, 1_000),
    "latent": (30, 100, 300, 1_000),
    "pets": (1, 3, 10, 30),
    "fitted_physics": (1, 3, 10),
}
ENVIRONMENT_TRIAL_COUNTS = {"ppo": (30, 100, 300, 1_000, 3_000), "pets": (1, 2, 5, 10, 20)}  # outside the courtyard
DEFAULT_LAUNCHES, ENVIRONMENT_LAUNCHES = 2000, 50
AGENT_OVERRIDES = {"fitted_physics": ("agent=best", "model=fitted_physics")}  # any other name is a preset


class Job(NamedTuple):
    """One run: its directory and its arguments."""

    directory: Path
    arguments: list[str]


def parse_integers(text: str) -> list[int]:
    """Parses a comma-separated list into distinct integers in ascending order."""
    return sorted({int(item) for item in text.split(",")})


def parse_trial_counts(text: str) -> tuple[str, Sequence[int]]:
    """Parses `AGENT` or `AGENT:COUNT,COUNT,...` into the agent's name and its trial counts, which may be empty."""
    name, _, counts = text.partition(":")
    return name, parse_integers(counts) if counts else ()


def list_jobs(options: argparse.Namespace, extra_arguments: Sequence[str]) -> Iterator[Job]:
    """Yields one job for each agent, trial count and training seed. All of them face the same launches."""
    environment = dict(argument.partition("=")[::2] for argument in extra_arguments).get("environment", "courtyard")
    is_courtyard = environment == "courtyard"
    defaults = DEFAULT_TRIAL_COUNTS if is_courtyard else ENVIRONMENT_TRIAL_COUNTS
    launches = DEFAULT_LAUNCHES if is_courtyard else ENVIRONMENT_LAUNCHES
    launches = launches if options.launches is None else options.launches
    shared = [f"launches={launches}", "seed=1", "diagnosis.launches=0", "wandb.group=exchange_rate"]
    for name, given_counts in dict(options.agent or defaults).items():
        if not (trial_counts := given_counts or defaults.get(name)):
            raise InputError(f"{name} has no default trial counts. Write them as in {name}:30,100,300")
        for trial_count, seed in product(trial_counts, options.seeds):
            directory = options.out / name / f"trials{trial_count}-seed{seed}"
            own = [
                f"train.trials={trial_count}",
                f"train.seed={seed}",
                format_override("hydra.run.dir", str(directory)),
            ]
            yield Job(directory, [*AGENT_OVERRIDES.get(name, [f"agent={name}"]), *shared, *extra_arguments, *own])


def run_job(job: Job) -> bool:
    """Runs or resumes one job in a new process, prints its status, and returns whether it finished."""
    command = [sys.executable, "-m", "experiments.run", *job.arguments]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if process.returncode == 0:
        print(f"Finished: {job.directory}")
    else:
        print(f"FAILED: {job.directory}, exit status {process.returncode}\n{process.stderr}", end="", file=sys.stderr)
    return process.returncode == 0


def main() -> None:
    """Runs the command line in `sys.argv`, and exits with status 1 if any run failed."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.exchange_rate", description=__doc__, allow_abbrev=False
    )
    parser.add_argument(
        "--agent",
        action="append",
        type=parse_trial_counts,
        metavar="NAME[:COUNT,...]",
        help=f"an agent and its values of train.trials; repeat it for several (default: {DEFAULT_TRIAL_COUNTS}; "
        f"with environment=NAME: {ENVIRONMENT_TRIAL_COUNTS})",
    )
    parser.add_argument("--seeds", type=parse_integers, default=[0, 1, 2], help="training seeds (default: 0,1,2)")
    parser.add_argument(
        "--launches",
        type=int,
        help=f"evaluation launches (default: {DEFAULT_LAUNCHES}; with environment=NAME: {ENVIRONMENT_LAUNCHES})",
    )
    add_return_level_option(parser)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("outputs/exchange_rate"), help="default: %(default)s")
    options, extra_arguments = parser.parse_known_args()
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {options.jobs}")
    try:
        jobs = list(list_jobs(options, extra_arguments))
    except InputError as error:
        parser.error(str(error))
    protect_standard_streams()

    print(f"{len(jobs)} runs in {options.out}, {options.jobs} at a time.")
    try:
        with ThreadPoolExecutor(options.jobs) as pool:
            finished = [
                job.directory for job, is_finished in zip(jobs, pool.map(run_job, jobs), strict=True) if is_finished
            ]
        if finished:
            print(combine_runs(finished, options.out, compare=False, return_level=options.return_level))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Repeat the command to resume.")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    if len(finished) < len(jobs):
        sys.exit(f"{len(jobs) - len(finished)} of {len(jobs)} runs failed. Repeat the command to resume them.")


if __name__ == "__main__":
    main()
