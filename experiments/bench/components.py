"""Each estimator, model, planner and score of the nudge task in turn, through Python and through the command."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import jax

import courtyard as cy
from experiments.config.components import load_builtin_components

BASE = {"estimator": "kalman", "model": "simulator", "planner": "shooting", "score": "miss"}
TRIAL_COUNTS = {"fitted_physics": 5}
# These need other components beside them, a control task, or minutes for each thousand launches.
EXCLUDED = {"learned", "raw_readings", "none", "latent", "ensemble", "ppo", "imagination", "path_cost", "time_to_dock"}


def time_components(sizes: list[int], k: int) -> Iterator[tuple[str, list[float]]]:
    """Yield the seconds for each choice at each size: `evaluate` with its compiling, then the whole command."""
    for group, default in BASE.items():
        for name in load_builtin_components(group):
            if name not in EXCLUDED and (name != default or group == "estimator"):
                choices = BASE | {group: name}
                timers = _time_python, _time_command
                yield f"{group}={name}", [timer(choices, size, k) for timer in timers for size in sizes]


def _time_python(choices: dict[str, str], launches: int, k: int) -> float:
    components = {group: load_builtin_components(group)[name] for group, name in choices.items()}
    experiment = cy.Experiment(launches, [k], seed=1)
    jax.clear_caches()
    start = time.perf_counter()
    if isinstance(components["model"], cy.Learner):
        trials = cy.collect_trials(TRIAL_COUNTS.get(choices["model"], 300), experiment)
        components["model"] = cy.learn(components["model"], trials)
    cy.evaluate(cy.Agent(**components), experiment)
    return time.perf_counter() - start


def _time_command(choices: dict[str, str], launches: int, k: int) -> float:
    settings = {"launches": launches, "k": [k], "seed": 1, "train.trials": TRIAL_COUNTS.get(choices["model"], 300)}
    with tempfile.TemporaryDirectory() as run_directory:
        overrides = {**choices, **settings, "wandb.mode": "offline", "hydra.run.dir": run_directory}
        command = [sys.executable, "-m", "experiments.run", *(f"{key}={value}" for key, value in overrides.items())]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start
