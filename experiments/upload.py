"""Upload a finished run directory to Weights & Biases: its config, tables, charts, losses and figures."""

import argparse
import sys
from pathlib import Path

import yaml

from courtyard import InputError
from experiments.config.records import WandbConfig
from experiments.reporting.tracker import UPLOAD_TIMEOUTS, Tracker
from experiments.results import load_runs


def upload_run(run_directory: Path, **options: str | None) -> str:
    """Upload one run, whatever mode it was logged in, and return the line with its URL.

    Args:
        run_directory: The directory of a finished run, of any format version.
        **options: Values for `project`, `entity`, `name` or `group`, in place of the run's `wandb.*` keys.

    Raises:
        InputError: If the directory holds no finished run, or the upload fails.
    """
    for name in ("results.csv", "config.yaml"):
        if not (run_directory / name).is_file():
            raise InputError(f"{run_directory} is not the directory of a finished run: it has no {name}.")
    load_runs(run_directory)  # refuses a damaged table
    config = yaml.safe_load((run_directory / "config.yaml").read_text(encoding="utf-8"))
    overrides = {name: value for name, value in options.items() if value is not None}
    wandb_config = WandbConfig(**config["wandb"] | overrides | {"mode": "online"})
    with Tracker(run_directory, config, wandb_config, timeouts=UPLOAD_TIMEOUTS) as tracker:
        message = tracker.finish()
    if not tracker.is_logged:
        raise InputError(message)
    return message


def main() -> None:
    """Run `python -m experiments.upload`."""
    parser = argparse.ArgumentParser(prog="python -m experiments.upload", description=__doc__)
    parser.add_argument("run_directory", type=Path)
    for option in ("project", "entity", "name", "group"):
        parser.add_argument(f"--{option}", help=f"in place of the run's wandb.{option}")
    try:
        print(upload_run(**vars(parser.parse_args())))
    except (ValueError, OSError, yaml.YAMLError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
