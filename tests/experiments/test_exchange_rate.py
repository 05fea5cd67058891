from argparse import Namespace

import pandas as pd
import pytest

from experiments import exchange_rate


@pytest.mark.parametrize("name", exchange_rate.DEFAULT_TRIAL_COUNTS)
def test_default_trial_counts_are_valid_settings(build_plan_for, name):
    counts = exchange_rate.DEFAULT_TRIAL_COUNTS[name]
    overrides = exchange_rate.AGENT_OVERRIDES.get(name, [f"agent={name}"])
    plan = build_plan_for(*overrides, f"train.trials={list(counts)}", validate=False)
    assert [label.trials for label in plan.labels] == list(counts)


def test_environment_has_its_own_default_agents_and_launches(tmp_path):
    options = Namespace(agent=None, launches=None, seeds=[0], out=tmp_path)
    arguments = [job.arguments for job in exchange_rate.list_jobs(options, ["environment=pendulum"])]
    assert {tuple(each[:2]) for each in arguments} == {("agent=pets", "launches=50"), ("agent=ppo", "launches=50")}


@pytest.mark.slow
def test_sweep_is_combined_and_resumed_despite_a_failed_agent(cli, take_snapshot, tmp_path):
    arguments = "--agent", "fitted_physics:1,2", "--seeds", "0,1", "--launches", "4", "--jobs", "2", "--out", "rate"
    overrides = (
        "model.fitted_physics.steps=100",
        "estimator=kalman",
        "k=8",
        "baselines.launches=1",
        "wandb.mode=disabled",
    )
    output = cli(*arguments, "--agent", "absent:1", *overrides, module="exchange_rate", cwd=tmp_path, status=1)
    assert "Real trials needed for 80 %" in output and "2 of 6 runs failed" in output and "no agent 'absent'" in output
    table = pd.read_csv(tmp_path / "rate/combined.csv")
    assert set(zip(table.trials, table.train_seed, strict=True)) == {(1, 0), (1, 1), (2, 0), (2, 1)}
    assert (tmp_path / "rate/combined_vs_trials.png").exists()

    snapshot = take_snapshot(tmp_path / "rate/fitted_physics")
    cli(*arguments, *overrides, module="exchange_rate", cwd=tmp_path)
    assert take_snapshot(tmp_path / "rate/fitted_physics") == snapshot
