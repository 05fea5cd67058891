import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wandb
import yaml

import courtyard as cy
from experiments.config.records import WandbConfig
from experiments.reporting.tracker import Timeouts, Tracker
from experiments.reporting.wandb_tables import convert_table, plot_lines
from experiments.upload import upload_run

LEARNER = """
import numpy as np
import courtyard as cy

class Mine(cy.Learner):
    def fit(self, trials, known, key, report):
        for index in range(2):
            losses = np.arange(3.0) + 3 * index
            report({"train": losses, "validation": 10 * losses}, (index + 1) / 2)
        return np.zeros(4, np.float32)

    def step(self, params, state, known):
        return state + params
"""


@pytest.fixture
def old_run(root, tmp_path):
    """A run of format version 1, in a directory other than the one that it was written to."""
    return shutil.copytree(root / "tests/data/run_v1", tmp_path / "moved run")


@pytest.fixture
def readable_server(wandb_server):
    """Also answers the queries of `wandb.Api`, with the files and the committed artifacts that it has received."""
    answer_query, artifacts = wandb_server.answer_query, []
    project = {"id": "1", "internalId": "1", "name": "courtyard", "entity": {"name": "team"}}
    artifact = {
        **dict.fromkeys(["description", "metadata", "historyStep", "commitHash", "updatedAt"]),
        **dict.fromkeys(["versionIndex", "ttlDurationSeconds", "size", "fileCount"], 1),
        "artifactSequence": {"name": "table", "project": project},
        "artifactType": {"name": "run_table"},
        **{"state": "COMMITTED", "ttlIsInherited": False, "tags": [], "digest": "0", "createdAt": "2000-01-01"},
    }

    def build_page(nodes):
        edges = [{"node": node} for node in nodes]
        return {"edges": edges, "totalCount": len(edges), "pageInfo": {"hasNextPage": False, "endCursor": None}}

    def answer_read_query(query, variables):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1].lower()
        if operation == "getdefaultentity":
            return {"viewer": {"id": "1", "entity": "team"}}
        if operation == "commitartifact":
            artifacts.append(artifact | {"id": str(len(artifacts))})
        if operation not in ("run", "runfiles", "runoutputartifacts"):
            return answer_query(query, variables)
        files = [
            {"name": name.removeprefix("/file/"), "sizeBytes": len(body)} for name, body in wandb_server.files.items()
        ]
        run = {"name": variables.get("name"), "state": "finished", "fileCount": len(files)}
        return {"project": {"run": run | {"files": build_page(files), "artifacts": build_page(artifacts)}}}

    wandb_server.answer_query = answer_read_query
    return wandb_server


def create_tracker(run_directory, mode, **options):
    config = yaml.safe_load((run_directory / "config.yaml").read_text())
    return Tracker(run_directory, config, WandbConfig(mode=mode), **options)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_offline_run_holds_live_losses_charts_and_summary(run_main, write_component, read_offline_run):
    options = "wandb.mode=offline", "wandb.name=first", "wandb.tags=[a,b]", "wandb.group=study", "hydra.run.dir=run"
    settings = "estimator=[true_state,line_fit]", "noise.sigma=[0.01,0.1]", "train.trials=4", "train.seed=[0,1]"
    output = run_main(*write_component("model", LEARNER), *settings, *options, "diagnosis.launches=4")
    assert output.splitlines()[-1].endswith("python -m experiments.upload run")
    run, results = read_offline_run("run"), pd.read_csv("run/results.csv")

    # Both curves are logged in their own right, and their first losses precede the end of training.
    keys = [f"loss_vs_train_step/mine-4-seed0_{name}" for name in ("train", "validation")]
    assert [[row[key] for row in run.history if key in row] for key in keys] == [list(range(6)), list(range(0, 60, 10))]
    end_of_training = next(index for index, row in enumerate(run.history) if row.get("progress/training") == 1)
    assert all(any(key in row for row in run.history[: end_of_training - 6]) for key in keys)
    assert any(row.get("progress/evaluation") == 1 for row in run.history)

    for key in ("success", "real_miss", "imagined_miss", "claimed"):
        assert run.summary[key] == pytest.approx(results.query("k == 8")[key].mean())
    assert run.summary["seed_count"] == 2 and run.summary["seed_low"] <= run.summary["seed_high"]

    expected = results.query("estimator == 'line_fit' and sigma == 0.01").groupby("k").real_miss.mean()
    key = "real_miss_vs_k/line_fit_sigma=0_01"
    np.testing.assert_allclose([row[key] for row in run.history if key in row], expected)
    axes = {metric.get("glob_name"): metric.get("step_metric") for metric in run.select("metric")}
    assert axes["real_miss_vs_k/*"] == "k" and axes["success_vs_sigma/*"] == "sigma"
    assert any(key.startswith("error_vs_horizon/mine-4") for key in run.keys)
    assert any(key.startswith("success_vs_trials/line_fit_mine_shooting_miss") for key in run.keys)

    overlay = run.read_table("charts/real_miss_vs_k_table")
    assert overlay.setting.nunique() == 4
    np.testing.assert_allclose(overlay[overlay.setting == "line_fit sigma=0.01"].real_miss, expected)
    both_misses = set(run.read_table("charts/miss_vs_k_table").setting)
    assert {"line_fit sigma=0.1 imagined_miss", "line_fit sigma=0.1 real_miss"} <= both_misses
    assert '"stroke": "setting"' in json.dumps(run.select("config"))

    assert len(run.read_table("diagnosis")) == 12  # it is finished after the other tables

    config = run.run["config"]["update"]
    assert (config["estimator_name"], config["model_name"]) == ("true_state,line_fit", "mine")
    assert config["assumed"]["friction"] == 0.35
    assert (run.run["display_name"], run.run["tags"], run.run["run_group"]) == ("first", ["a", "b"], "study")
    assert not run.select("exit")[0].get("exit_code")
    assert not [*run.directory.rglob("*.py"), *run.directory.rglob("*.patch")]


@pytest.mark.slow
def test_control_task_reaches_the_summary_and_wandb(run_main, read_offline_run):
    settings = "task=dock", "task.max_steps=6", "estimator=kalman", "horizon=[2,4]", "k=4"
    output = " ".join(run_main(*settings, "wandb.mode=offline", "hydra.run.dir=run").split())
    assert "kalman H=4 0.1 4 0.0 (0.0, 49.0) – 16" in output and "random 0.0" in output and "WARNING" not in output

    run, errors = read_offline_run("run"), pd.read_csv("run/plan_error.csv")
    assert (run.summary["success"], run.summary["model_steps"]) == (0, 12)
    assert run.read_table("charts/success_vs_horizon_table").horizon.tolist() == [2, 4]
    assert run.read_table("charts/success_vs_model_steps_table").model_steps.tolist() == [8, 16]
    assert errors.plan_step.tolist() == [1, 2, 1, 2, 3, 4] and (errors.error > 0).all()
    np.testing.assert_allclose(run.read_table("charts/error_vs_plan_step_table").error, errors.error)
    assert run.read_table("baselines").approach.tolist() == ["nothing", "random", "feedback"]


def test_similar_names_and_long_tables_stay_whole(old_run, read_offline_run):
    results = pd.read_csv(old_run / "results.csv")
    names = ["a b", "a/b", "a.b"]
    pd.concat(results.assign(estimator=name, success=index / 4) for index, name in enumerate(names)).to_csv(
        old_run / "results.csv", index=False
    )
    pd.DataFrame({"p": np.arange(10_001)}).to_csv(old_run / "baselines.csv", index=False)
    with create_tracker(old_run, "offline") as tracker:
        tracker.finish()
    run = read_offline_run(old_run)
    (row,) = (row for row in run.history if row.get("k") == 128)
    assert sorted(value for key, value in row.items() if key.startswith("success_vs_k/")) == [0, 0.25, 0.5]
    (artifact,) = (artifact for artifact in run.select("artifact") if "baselines" in artifact["name"])
    assert len(json.loads(Path(artifact["manifest"]["contents"][0]["local_path"]).read_text())["data"]) == 10_001


def test_tables_and_charts_respect_the_row_limits():
    parts = dict(convert_table("results", pd.DataFrame({"k": np.arange(200_001)})))
    assert {key: len(table.data) for key, table in parts.items()} == {"results": 200_000, "results_2": 1}
    rows = pd.DataFrame({"k": np.tile(np.arange(1, 513), 400), "line": np.repeat(range(400), 512), "success": 0.5})
    points = plot_lines(rows.astype({"line": str}), "k", ["success"]).table.get_dataframe()
    assert len(points) <= 10_000 and points.setting.nunique() == 400 and {1, 512} <= set(points.k)


def test_a_table_is_serialised_as_wandb_would():
    frame = pd.DataFrame({"name": ["a", None], "k": [1, 2], "miss": [np.nan, np.inf], "won": [True, False]})
    ((_, table),) = convert_table("results", frame)
    artifact = wandb.Artifact("results", "run_table")
    assert table.to_json(artifact) == wandb.Table.to_json(table, artifact)


def test_exception_marks_the_run_as_failed(old_run, read_offline_run, monkeypatch):
    monkeypatch.setattr("experiments.reporting.tracker.FAILURE_TIMEOUT_SECONDS", 60)
    with pytest.raises(ZeroDivisionError), create_tracker(old_run, "offline") as tracker:
        tracker.log_losses("net", np.ones(2))
        raise ZeroDivisionError
    run = read_offline_run(old_run)
    assert run.select("exit")[0]["exit_code"] == 1 and "loss_vs_train_step/net" in run.keys


def test_killed_job_is_marked_as_failed_on_the_server(old_run, wandb_server):
    script = """
import sys, time, pathlib
from experiments.config.records import COMPONENT_GROUPS, WandbConfig
from experiments.reporting.tracker import Tracker
with Tracker(pathlib.Path(sys.argv[1]), dict.fromkeys(COMPONENT_GROUPS, ["a"]), WandbConfig(mode="online")):
    time.sleep(120)
"""
    with subprocess.Popen([sys.executable, "-c", script, old_run]) as job:
        try:
            wait_until(lambda: wandb_server.runs)  # the run is open while the job works
        finally:
            job.kill()
    wait_until(lambda: any(message.get("exitcode") == 1 for message in wandb_server.stream))


def test_refused_upload_is_reported_and_a_repeat_logs_the_run(run_main, wandb_server):
    arguments = "wandb.mode=online", "hydra.run.dir=run"  # the override wins over WANDB_MODE=offline
    wandb_server.statuses = {"stream": 403}
    output = run_main(*arguments)
    assert "W&B failed" in output and "refused the metrics" in output and f"W&B: {wandb_server.url}" not in output

    wandb_server.statuses = {}
    output = run_main(*arguments)
    assert "already finished" in output and f"W&B: {wandb_server.url}" in output
    assert any("success_vs_k/true_state_sigma=0_1" in row for row in wandb_server.get_history())
    assert "W&B" not in run_main(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize("statuses", [{"graphql": 403}, {"graphql": 503}, {"stream": 503}], ids=str)
def test_every_kind_of_server_failure_is_reported(old_run, wandb_server, statuses):
    wandb_server.statuses = statuses
    with create_tracker(old_run, "online", timeouts=Timeouts(init=3, finish=3)) as tracker:
        message = tracker.finish()
    assert message.startswith("W&B failed") and message.endswith(f"python -m experiments.upload '{old_run}'")
    assert not tracker.is_logged


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("file", r"lacks [1-9]\d* files and 0 table"), ("artifact", r"lacks 0 files and [1-9]\d* table")],
)
def test_refused_files_and_artifacts_are_reported(old_run, readable_server, kind, cause):
    readable_server.statuses = {kind: 403}
    with create_tracker(old_run, "online", timeouts=Timeouts(init=2, finish=60)) as tracker:
        message = tracker.finish()
    assert message.startswith("W&B failed") and re.search(cause, message) and not tracker.is_logged


def test_upload_that_cannot_be_read_back_is_not_reported_as_complete(old_run, wandb_server):
    assert "may be incomplete, as it could not be read back" in upload_run(old_run)


def test_resumed_job_supersedes_its_incomplete_runs(run_main, readable_server, fail_after_evaluation, monkeypatch):
    monkeypatch.setattr("experiments.reporting.tracker.FAILURE_TIMEOUT_SECONDS", 60)
    arguments = "wandb.mode=online", "hydra.run.dir=run"
    for _ in range(2):
        fail_after_evaluation()
        run_main(*arguments, status=1)
    output = run_main(*arguments)
    first, second, last = dict.fromkeys(run["name"] for run in readable_server.runs if run.get("name"))
    assert output.splitlines()[-1].endswith(f"/runs/{last} (supersedes the incomplete runs {first}, {second})")
    config = [json.loads(run["config"]) for run in readable_server.runs if run.get("config")][-1]
    assert config["supersedes"]["value"] == [first, second]
    assert not Path("run/wandb/upload-pending").exists()


def test_upload_sends_a_moved_version_1_run_whole_and_no_code(old_run, wandb_server, readable_server, monkeypatch):
    monkeypatch.setenv("WANDB_SAVE_CODE", "true")
    assert re.fullmatch(rf"W&B: {wandb_server.url}/team/archive/runs/\w+", upload_run(old_run, project="archive"))
    other_files = {name for name in wandb_server.files if not name.startswith(("/artifact/", "/file/media/"))}
    assert other_files == {"/file/config.yaml", "/file/wandb-summary.json"}
    assert not (old_run / "team").exists()
    for name in ("results", "calibration", "diagnosis", "baselines"):
        table = json.loads(wandb_server.files[f"/artifact/{name}.table.json"])
        uploaded, expected = pd.DataFrame(table["data"], columns=table["columns"]), old_run / f"{name}.csv"
        pd.testing.assert_frame_equal(uploaded, pd.read_csv(expected))


def test_upload_refuses_other_directories(old_run):
    with pytest.raises(cy.InputError, match="no results.csv"):
        upload_run(old_run.parent)


def test_each_job_of_a_multirun_has_its_own_run_id(old_run, read_offline_run, monkeypatch):
    monkeypatch.setenv("WANDB_RUN_ID", "study")
    with create_tracker(old_run, None, job_index=3) as tracker:
        tracker.finish()
    assert read_offline_run(old_run).run["run_id"] == "study-3"


@pytest.mark.slow
def test_without_a_login_the_run_is_offline_and_sends_nothing(old_run, wandb_server, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.delenv("WANDB_API_KEY")
    with create_tracker(old_run, None) as tracker:
        assert tracker.finish().startswith("W&B is offline")
    with pytest.raises(cy.InputError, match="wandb login"):
        upload_run(old_run)
    assert not wandb_server.runs
