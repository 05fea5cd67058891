"""`task=golf`, `randomize.*`, and training in another world than the test's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import courtyard as cy


def test_golf_in_the_config_is_the_librarys(build_plan_for):
    experiment = build_plan_for("task=golf", "randomize.friction=[0.15,0.6]").experiment
    assert (experiment.task, experiment.world, experiment.randomize) == (
        cy.GOLF,
        cy.MAZE_WORLD,
        cy.Randomize((0.15, 0.6)),
    )


@pytest.mark.parametrize("agent", ["mpc", "pets", "latent", "imagination", "ppo"])
def test_every_preset_suits_golf(agent, build_plan_for):
    plan = build_plan_for("task=golf", f"agent={agent}", "task.strokes=2", "randomize.friction=[0.15,0.6]")
    assert plan.labels[0].horizon == (0 if agent in ("imagination", "ppo") else 2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("train.world.friction=0.2", "apply only to a run that trains"),
        ("randomize.friction=[0.1,0.5] assumed.friction=0.2", "assumed.friction would have no effect"),
        ("model=ending_net randomize.wind_x=[0,1] train.world.wind=[1,0]", "train.world.wind would have no effect"),
        ("model=ending_net train.randomize.friction=[0.5,0.1]", "train.randomize.friction"),
        ("model=ending_net train.world.restitution=2", "train.world.restitution"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(overrides, message, build_plan_for):
    with pytest.raises(cy.InputError, match=message):
        build_plan_for(*overrides.split())


def test_a_model_is_trained_in_one_world_and_tested_in_another(run_main):
    learner = "model=ending_net", "model.ending_net.steps=300", "train.trials=100"
    output = " ".join(run_main(*learner, "train.world.friction=1.5", "hydra.run.dir=run").split())
    assert "model=ending_net was trained with other settings: world.friction was 1.5 and is 0.35 here." in output
    [difference] = json.loads(Path("run/record.json").read_text())["training_differences"]["model"]
    assert difference == {"key": "world.friction", "training_value": 1.5, "run_value": 0.35}
    assert cy.load_checkpoint("run/models/ending_net-100.npz").settings["world"]["friction"] == 1.5
    [path] = Path("run/trials").iterdir()
    expected = cy.collect_trials(100, cy.Experiment(world=cy.World(friction=1.5)))
    assert np.allclose(cy.load_trials(path, cy.Experiment()).states, expected.states)
    errors = pd.read_csv("run/model_quality.csv").set_index("distribution").median_error
    assert errors["test"] > 5 * errors["training"]


def test_drawn_constants_are_recorded_and_diagnosed(run_main):
    output = run_main("randomize.friction=[0.15,0.6]", "diagnosis.launches=4", "hydra.run.dir=run")
    assert pd.read_parquet("run/outcomes.parquet").friction.nunique() == 4
    assert "true_constants" in set(pd.read_csv("run/diagnosis.csv").remedy) and "constants" in output
