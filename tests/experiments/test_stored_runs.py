"""Run directories that release 0.2.0 wrote, without their figures. `command.txt` holds the command of each."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import courtyard as cy
from experiments.results import load_runs

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
CONTROL_RUN, IMAGINATION_RUN = DATA_DIRECTORY / "run_v2_control", DATA_DIRECTORY / "run_v2_imagination"


@pytest.mark.parametrize("run", [CONTROL_RUN, IMAGINATION_RUN], ids=lambda run: run.name)
def test_every_stored_table_loads(run):
    paths = [run / name for name in json.loads((run / "record.json").read_text())["table_lines"]]
    for path in (*paths, run / "outcomes.parquet"):
        expected = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        actual = load_runs(run, table=path.stem)[expected.columns]
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_categorical=False)
    assert len(load_runs(run, table="outcomes")) == 4


def test_runs_of_both_releases_load_together():
    table = load_runs(DATA_DIRECTORY / "run_v1", CONTROL_RUN, IMAGINATION_RUN)
    assert set(table.model) == {"fitted_physics", "ensemble", "latent"}


def test_stored_trials_open():
    control = cy.load_trials(CONTROL_RUN / "trials/ensemble-4-sigma0.1.npz", cy.ControlTask(max_steps=24))
    nudge = cy.load_trials(IMAGINATION_RUN / "trials/sigma0.1.npz", cy.Task())
    assert control.actions.shape == (4, 24, 2) and nudge.readings.shape == (4, 94, 2)


def assert_same_outcomes(run, columns):
    actual, expected = (load_runs(directory, table="outcomes")[columns] for directory in ("new", run))
    np.testing.assert_allclose(actual.to_numpy(float), expected.to_numpy(float), atol=1e-3)


@pytest.mark.slow
def test_a_stored_model_repeats_its_episodes(run_main):
    path = CONTROL_RUN / "models/ensemble-4-sigma0.1.npz"
    run_main(
        "task=dock", "task.max_steps=24", "horizon=8", "model=saved", f"model.saved.path={path}", "hydra.run.dir=new"
    )
    assert_same_outcomes(CONTROL_RUN, ["success", "steps", "final_miss"])


@pytest.mark.slow
def test_a_stored_policy_repeats_its_nudges(run_main):
    model, policy = (IMAGINATION_RUN / f"models/{name}-4-sigma0.1.npz" for name in ("latent", "imagination"))
    saved = "model=saved", f"model.saved.path={model}", "planner=saved", f"planner.saved.path={policy}"
    run_main("estimator=learned", "k=1", *saved, "hydra.run.dir=new")
    assert_same_outcomes(IMAGINATION_RUN, ["nudge_x", "nudge_y", "imagined_miss", "real_miss"])
