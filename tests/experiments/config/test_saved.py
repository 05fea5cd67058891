import json
from pathlib import Path

import numpy as np
import pytest

import courtyard as cy

DOCK = "task=dock", "task.max_steps=4", "horizon=2"
POLICY = """
import jax
import courtyard as cy

class Mine(cy.PolicyLearner):
    def init_params(self, belief_size, key):
        return jax.random.normal(key, (belief_size, 2))

    def select_action(self, params, belief, known, key):
        return 0.1 * belief.mean @ params

    def fit(self, params, episodes, known, key, report):
        return params
"""
MODEL = """
import jax.numpy as jnp
import courtyard as cy

class Mine(cy.Learner):
    def fit(self, trials, known, key, report):
        return jnp.full(4, 0.01)

    def step(self, params, state, known):
        return state + params
"""


@pytest.fixture
def train(run_main, write_component):
    """Trains a user's component, and returns the arguments that load it."""

    def train_component(group, *overrides):
        source, common = (POLICY, ["model=none"]) if group == "planner" else (MODEL, [])
        run_main(*write_component(group, source), *common, *overrides, "train.trials=8", "hydra.run.dir=first")
        (path,) = Path("first/models").glob("*.npz")
        return "--config-dir", "conf", *common, f"{group}=saved", f"{group}.saved.path={path}", "hydra.run.dir=second"

    return train_component


def read_differences(group):
    entries = json.loads(Path("second/record.json").read_text())["training_differences"][group]
    return entries and [(entry["key"], entry["training_value"], entry["run_value"]) for entry in entries]


def keep_settings(keys):
    """Rewrites the trained checkpoint as an earlier release or `save_checkpoint` stores it."""
    (path,) = Path("first/models").glob("*.npz")
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].item())
    header["settings"] = {key: header["settings"][key] for key in keys}
    np.savez(path, **arrays | {"header": json.dumps(header)})


def test_policy_is_refused_in_another_kind_of_task(run_main, train):
    arguments = train("planner")
    output = run_main(*arguments, *DOCK, status=1)
    assert "trained in task=nudge (a nudge task), and cannot be used in task=dock (a control task)" in output
    keep_settings([])
    assert "trained in a nudge task, and cannot be used in task=dock" in run_main(*arguments, *DOCK, status=1)
    assert not Path("second/record.json").exists()


def test_control_policy_is_refused_in_the_nudge_task(run_main, train):
    output = run_main(*train("planner", *DOCK), status=1)
    assert "trained in task=dock (a control task), and cannot be used in task=nudge" in output


def test_model_of_endings_is_refused_in_a_control_task(run_main, root):
    output = run_main("model=saved", f"model.saved.path={root}/tests/data/pinned/ending_net.npz", *DOCK, status=1)
    assert "trained in a nudge task, and cannot be used in task=dock" in output


def test_one_step_model_moves_between_tasks(run_main, train):
    assert 'task.name was "nudge" and is "dock" here' in " ".join(run_main(*train("model"), *DOCK).split())
    assert read_differences("model") == [("task_kind", "nudge", "control"), ("task.name", "nudge", "dock")]


def test_same_settings_give_no_differences(run_main, train):
    assert "other settings" not in run_main(*train("planner"), "seed=3")
    assert read_differences("planner") == []


def test_summary_and_record_name_each_differing_setting(run_main, train):
    overrides = "task.goal=[5,1]", "world.friction=0.25", "assumed.restitution=0.8", "noise.sigma=[0.1,0.2]"
    summary = " ".join(run_main(*train("planner"), *overrides, "estimator=two_readings").split())
    expected = [
        ("assumed.restitution", 0.9, 0.8),
        ("estimator", "true_state", "two_readings"),
        ("noise.sigma", 0.1, 0.2),
        ("task.goal", [6.6, 2.5], [5, 1]),
        ("world.friction", 0.35, 0.25),
    ]
    assert sorted(read_differences("planner")) == expected
    assert all(f"{key} was {json.dumps(old)} and is {json.dumps(new)} here" in summary for key, old, new in expected)


def test_old_checkpoint_is_compared_by_the_settings_that_it_has(run_main, root):
    path = root / "tests/data/run_v1/models/fitted_physics-5-sigma0.1.npz"
    run_main("model=saved", f"model.saved.path={path}", "world.friction=0.25", "hydra.run.dir=second")
    assert read_differences("model") == [("world.friction", 0.35, 0.25)]


def test_checkpoint_without_settings_runs_and_says_so(run_main, train):
    arguments = train("model")
    keep_settings([])
    assert "model=saved records no training settings" in run_main(*arguments)
    assert read_differences("model") is None


def test_policy_refuses_the_beliefs_of_another_estimator(run_main, train):
    arguments = train("planner", "estimator=raw_readings")
    prefix = "trained with estimator=raw_readings, and cannot use the beliefs of estimator="
    output = run_main(*arguments, "estimator=kalman", status=1)
    assert f"{prefix}kalman: it expects RawReadings vectors, not physical states" in output
    output = run_main(*arguments, "estimator=raw_readings", "estimator.raw_readings.history=2", status=1)
    assert f"{prefix}raw_readings with these settings: their size does not match" in output

    keep_settings(["planner", "options", "trials", "train_seed", "sigma", "task", "train", "world"])
    output = run_main(*arguments, "estimator=true_state", status=1)
    assert "trained with another estimator, and cannot use the beliefs of estimator=true_state" in output
    arguments = [argument for argument in arguments if argument != "model=none"]
    assert "would train new latent states" in run_main(*arguments, "estimator=learned", "model=latent", status=1)


def test_checkpoint_in_the_wrong_group_names_the_right_one(run_main, train, root):
    train("planner")
    (path,) = Path("first/models").glob("*.npz")
    output = run_main("model=saved", f"model.saved.path={path}", status=1)
    assert f"Load it with planner=saved planner.saved.path={path}" in output and "--config-dir" not in output

    path = root / "tests/data/pinned/step_net.npz"
    assert not cy.load_checkpoint(path).settings
    assert "holds the model StepNet" in run_main("planner=saved", f"planner.saved.path={path}", status=1)
