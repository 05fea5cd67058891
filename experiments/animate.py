"""Write a GIF of one launch or episode: what the agent imagines, and what really happens."""

import argparse
import sys
from pathlib import Path

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

import courtyard as cy
from experiments.config.single_setting import compose_setting
from experiments.figures.animation import animate_episode, animate_launch
from experiments.figures.catalog import FEATURED_LAUNCH
from experiments.figures.scene import mask_readings

OPTION_KEYS = {"task": "task", "estimator": "estimator", "sigma": "noise.sigma", "k": "k"}


def write_animation(path: Path, overrides: dict[str, str], launch: int | None) -> None:
    """Animate the setting that `overrides` select. The default agent is `two_readings`, or `mpc` in a control task."""
    if (environment := overrides.get("environment", "courtyard")) != "courtyard":
        raise cy.InputError(
            f"Only the courtyard can be animated. A run of environment={environment} draws the figure `episode`."
        )
    if "agent" not in overrides:
        is_nudge = overrides.get("task", "nudge") == "nudge"
        estimator = "two_readings" if overrides.get("sensor", "position") == "position" else "particle_filter"
        overrides = ({"estimator": estimator} if is_nudge else {"agent": "mpc"}) | overrides
    (agent, sigma), experiment = compose_setting([f"{key}={value}" for key, value in overrides.items()])
    if not experiment.task.schedule.is_one_shot:
        animate_episode(mask_readings(cy.play_episode(agent, experiment, sigma, launch or 0)), path)
    else:
        launch = min(FEATURED_LAUNCH, experiment.launches - 1) if launch is None else launch
        animate_launch(mask_readings(cy.play(agent, experiment, sigma, launch)), path)


def main() -> None:
    """Run `python -m experiments.animate`."""
    parser = argparse.ArgumentParser(prog="python -m experiments.animate", description=__doc__)
    parser.add_argument(
        "words",
        nargs="*",
        metavar="FILE.gif | KEY=VALUE",
        help="the file (launch.gif), and overrides as for experiments.run, such as task=maze horizon=25",
    )
    for option, key in OPTION_KEYS.items():
        parser.add_argument(f"--{option}", help=f"the same as {key}={option.upper()}")
    parser.add_argument("--launch", type=int, help=f"from 0; by default {FEATURED_LAUNCH}, or 0 in a control task")
    arguments = parser.parse_intermixed_args()

    files = [word for word in arguments.words if word.endswith(".gif") or "=" not in word] or ["launch.gif"]
    if len(files) > 1 or not files[0].endswith(".gif"):
        parser.error(f"expected one file whose name ends in .gif, not {' and '.join(files)}")
    overrides = dict(word.split("=", 1) for word in arguments.words if word not in files)
    overrides |= {key: value for option, key in OPTION_KEYS.items() if (value := getattr(arguments, option))}
    try:
        write_animation(Path(files[0]), overrides, arguments.launch)
    except (cy.InputError, OSError, HydraException, OmegaConfBaseException) as error:
        sys.exit(f"Error: {error}")
    print(f"Wrote {files[0]}")


if __name__ == "__main__":
    main()
