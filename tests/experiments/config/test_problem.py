"""A user's environment or sensor, from the command."""

import json

import numpy as np
import pytest

from experiments.results import load_runs

SOURCE = """
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import courtyard as cy
from limits import FORCE


class State(NamedTuple):
    position: jax.Array
    step_count: jax.Array


class Mine(eqx.Module):
    gain: float = 1.0
    max_steps = 6
    action_space = cy.Box(-FORCE, FORCE, shape=(1,))

    def reset(self, key):
        return State(jax.random.uniform(key, (1,), minval=20, maxval=30), jnp.array(0))

    def step(self, state, action, key):
        position = state.position + self.gain * action
        return State(position, state.step_count + 1), -jnp.abs(position[0]), False

    def observe(self, state, key):
        return {"position": state.position}


def create_environment(gain):
    return Mine(gain)
"""
DEFAULTS = ["k=8", "horizon=3", "launches=4", "diagnosis.launches=0", "baselines.launches=4", "wandb.mode=disabled"]


@pytest.fixture
def run_environment(run_main, write_component, write_files):
    write_files({"limits.py": "FORCE = 10"})
    selection = write_component("environment", SOURCE, "gain: 1.0")
    return lambda *arguments, status=0: run_main(*selection, *arguments, status=status, defaults=DEFAULTS)


def test_wrong_assumed_option_is_named_and_blamed_on_the_model(run_environment):
    output = run_environment("agent=mpc", "assumed.gain=-1", "diagnosis.launches=4", "hydra.run.dir=run")
    assert "assumed.gain=-1 differs from environment.mine.gain=1.0" in output
    [row] = load_runs("run").itertuples()
    assert np.isnan(row.success) and row.return_low < row.mean_return < row.return_high
    gains = load_runs("run", table="diagnosis").set_index("remedy").gain
    assert gains.true_world > 100 and gains.drop("true_world").max() < gains.true_world / 10


def test_environment_guards_a_resume_and_can_be_replayed(run_environment, run_main, write_files, tmp_path):
    run_environment("assumed.gain=2", "hydra.run.dir=run")
    assert json.loads((tmp_path / "run/record.json").read_text())["settings"]["environment"] == "mine"
    assert "already finished" in run_environment("assumed.gain=2", "hydra.run.dir=run")
    assert "assumed.gain is 2 there and 3 here" in run_environment("assumed.gain=3", "hydra.run.dir=run", status=1)
    run_main("--config-path", "run", "hydra.run.dir=replay", defaults=())
    assert load_runs("replay").mean_return.tolist() == load_runs("run").mean_return.tolist()
    write_files({"limits.py": "FORCE = 100"})
    assert "limits.py has changed" in run_environment("assumed.gain=2", "hydra.run.dir=run", status=1)


def test_function_builds_the_environment_and_its_config_sets_the_search(run_main, write_files):
    body = "environment: {made: {_target_: plugin.create_environment, gain: 1.0}}\nk: 8\nhorizon: 3"
    write_files({"limits.py": "FORCE = 10", "plugin.py": SOURCE})
    write_files({"conf/environment/made.yaml": f"# @package _global_\n{body}"})
    run_main("--config-dir", "conf", "environment=made", "hydra.run.dir=run", defaults=DEFAULTS[2:])
    assert load_runs("run")[["k", "horizon"]].to_numpy().tolist() == [[8, 3]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "title"),
    [
        (["agent=pets", "model.ensemble.steps=100"], "ensemble"),
        (["model=ensemble", "model.ensemble.steps=100", "train.rounds=2"], "ensemble"),
    ],
)
def test_learned_model_is_resumed_and_saved(run_environment, fail_after_evaluation, tmp_path, agent, title):
    arguments = *agent, "train.trials=2", "hydra.run.dir=run"
    fail_after_evaluation()
    run_environment(*arguments, status=1)
    assert "Resuming after 4" in run_environment(*arguments)
    [path], [row] = (tmp_path / "run/models").glob(f"{title}-*.npz"), load_runs("run").itertuples()
    saved = "model=saved", f"model.saved.path={path}", f"estimator={row.estimator}"
    output = run_environment(*saved, "hydra.run.dir=saved")
    assert load_runs("saved").mean_return.item() == row.mean_return and "differ" not in output


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task=maze", "task applies only to environment=courtyard"),
        ("world.friction=0.2", "world.friction applies only to environment=courtyard"),
        ("sensor=position", "sensor applies only to environment=courtyard"),
        ("noise=sweep", "noise"),
        ("assumed.typo=1", "typo"),
        ("estimator=kalman", "kalman works only in the courtyard, not in the environment Mine"),
        ("model=fitted_physics", "fitted_physics works only in the courtyard"),
        ("score=time_to_dock", "time_to_dock works only in the courtyard"),
        ("agent=latent", "latent works only in the courtyard"),
        ("estimator=particle_filter", "log_likelihood"),
    ],
)
def test_setting_for_the_courtyard_is_refused_before_any_work(run_environment, tmp_path, override, message):
    output = run_environment(override, "hydra.run.dir=run", status=1)
    assert message in output and "Traceback" not in output and not (tmp_path / "run").exists()


def test_broken_environment_names_the_method_and_the_shapes(run_environment, write_files):
    write_files({"plugin.py": SOURCE.replace("-jnp.abs(position[0])", "-position")})
    assert "Mine.step must return its reward with shape (), got shape (1,)" in run_environment(status=1)


def test_diagnosis_that_cannot_fit_in_memory_is_refused_before_any_work(run_main, tmp_path):
    arguments = "task=dock", "k=8000", "horizon=1000", "task.max_steps=2", "launches=1", "diagnosis.launches=1"
    output = run_main(*arguments, "hydra.run.dir=run", status=1)
    assert "The diagnosis" in output and "diagnosis.launches=0" in output and not (tmp_path / "run").exists()


def test_unknown_need_of_a_learner_is_named(run_main, write_component):
    source = "import courtyard as cy\nclass Mine(cy.StepNet):\n    needs = ('typo',)"
    assert "Mine.needs must be a tuple of" in run_main(*write_component("model", source), status=1)


def test_model_is_measured_on_its_training_distribution_too(run_main, write_component):
    source = """
import jax.numpy as jnp
import courtyard as cy

class Mine(cy.Learner):
    def fit(self, trials, known, key, report):
        return trials.states[:, -1, :2].mean(axis=0)

    def ending(self, params, state, nudge, known, key):
        return params
"""
    output = run_main(*write_component("model", source), "train.max_nudge=0.1", "train.trials=20", "hydra.run.dir=run")
    quality = load_runs("run", table="model_quality").set_index("distribution")
    assert quality.mean_error["training"] < quality.mean_error["test"] and quality.coverage.isna().all()
    assert "training" in output and "test" in output
