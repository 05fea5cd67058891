import shlex
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import submitit
import yaml
from submitit.core.utils import UncompletedJobError

import courtyard as cy
from experiments.config import CONFIG_DIRECTORY
from experiments.results import load_runs

SIGNALLING_SCORE = """
import os, signal

def Mine(endings, task, signal_name):
    if signal_name and not os.path.exists("signalled"):
        os.mkdir("signalled")
        os.kill(os.getpid(), getattr(signal, signal_name))
    return task.miss(endings).mean()
"""
OPTUNA_CONFIGS = {
    "conf/search/mine.yaml": """# @package _global_
defaults: [override /hydra/sweeper: optuna]
hydra: {sweeper: {direction: minimize, sampler: {seed: 123}}}
""",
    "conf/hydra/sweeper/mine.yaml": "{defaults: [optuna], direction: minimize}",
    "conf/hydra/sweeper/sampler/mine.yaml": "{defaults: [random], seed: 5}",
}


def test_sweep_continues_after_a_failed_job_also_with_chdir(run_main, root, tmp_path):
    shutil.copytree(root / "tests/data/run_v1", tmp_path / "sweep/3")  # left by an earlier, longer sweep
    output = run_main("-m", "world.friction=0.2,-1,0.5", "hydra.job.chdir=true", "hydra.sweep.dir=sweep", status=1)
    assert "FAILED: job 1" in output and "Traceback" not in output and "hydra.sweep.dir=" in output.splitlines()[-1]
    assert (tmp_path / "sweep/combined.png").exists() and (tmp_path / "sweep/combined_vs_world.friction.png").exists()
    table = pd.read_csv(tmp_path / "sweep/combined.csv").query("k == 8")
    assert table["world.friction"].tolist() == [0.2, 0.5]
    experiments = (cy.Experiment(4, 8, world=cy.World(friction)) for friction in (0.2, 0.5))
    expected = [cy.evaluate(cy.Agent(cy.true_state), experiment).curve.real_miss[-1] for experiment in experiments]
    np.testing.assert_allclose(table.real_miss, expected, rtol=1e-5)


def test_failed_line_gives_the_exception_and_a_fixed_component_finishes(run_main, write_component):
    arguments = write_component("score", "def Mine(endings, task): raise KeyError('my mistake')")
    output = run_main("-m", *arguments, "seed=1,2", status=1)
    failures = [line for line in output.splitlines() if line.startswith("FAILED")]
    assert len(failures) == 2 and all(line.endswith("KeyError: 'my mistake'") for line in failures)
    write_component("score", "def Mine(endings, task): return task.miss(endings).mean()")
    assert "All 2 finished runs" in run_main(*shlex.split(output.splitlines()[-1])[3:], defaults=())


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_killed_job_is_listed_and_the_printed_command_finishes(cli, small, write_component, tmp_path, launcher):
    arguments = [
        "-m",
        *write_component("score", SIGNALLING_SCORE, "signal_name: null"),
        *small,
        f"hydra/launcher={launcher}",
    ]
    if launcher == "joblib":
        arguments += ["hydra.launcher.n_jobs=2", "score.mine.signal_name=null,null,SIGKILL"]
    else:
        arguments += ["score.mine.signal_name=SIGKILL,null,null"]
    output = cli(*arguments, cwd=tmp_path, status=1)
    assert f"FAILED: job {2 if launcher == 'joblib' else 0}" in output and "Traceback" not in output
    (combined,) = tmp_path.glob("multirun/*/*/combined.csv")
    assert pd.read_csv(combined).run.nunique() >= (1 if launcher == "joblib" else 2)
    cli(*shlex.split(output.splitlines()[-1])[3:], cwd=tmp_path)
    assert pd.read_csv(combined).run.nunique() == 3


@pytest.mark.slow
def test_job_is_requeued_on_the_signal_of_a_time_limit(cli, small, write_component, tmp_path):
    arguments = write_component("score", SIGNALLING_SCORE, "signal_name: SIGUSR2")
    cli("-m", *arguments, *small, "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep", cwd=tmp_path)
    assert (tmp_path / "signalled").exists() and (tmp_path / "sweep/0/summary.txt").exists()


def test_slurm_launcher_requeues_timed_out_jobs(run_main):
    output = run_main("--cfg", "hydra", "-p", "hydra.launcher", "hydra/launcher=slurm", defaults=())
    assert yaml.safe_load(output)["max_num_timeout"] > 0


def test_refusal_from_slurm_is_a_short_message(run_main, tmp_path, monkeypatch):
    for program in (tmp_path / "sbatch", tmp_path / "srun"):
        program.write_text("#!/bin/sh\necho 'invalid partition specified' >&2\nexit 1\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    output = run_main("-m", "seed=1,2", "hydra/launcher=slurm", status=1)
    assert "Error: invalid partition specified" in output and "Traceback" not in output


def test_sweep_waits_for_its_other_slurm_jobs_after_one_is_killed(run_main, write_files, tmp_path, monkeypatch):
    write_files({"bin/srun": "", "bin/sbatch": "#!/bin/sh\necho 'Submitted batch job 7'\n"})
    write_files({"sweep/.submitit/3_0/3_0_submitted.pkl": ""})  # left by an earlier sweep
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def raise_killed(job):
        raise UncompletedJobError(f"Job {job.job_id} was killed.")

    awaited_jobs = []
    monkeypatch.setattr(submitit.SlurmJob, "results", raise_killed)
    monkeypatch.setattr(submitit.SlurmJob, "wait", lambda job: awaited_jobs.append((job.job_id, job.paths.folder)))
    output = run_main("-m", "seed=1,2", "hydra/launcher=slurm", "hydra.sweep.dir=sweep", status=1)
    assert "Error: Job 7_0 was killed." in output
    assert sorted(awaited_jobs) == [(job_id, tmp_path / "sweep/.submitit" / job_id) for job_id in ("7_0", "7_1")]


@pytest.mark.slow
def test_optuna_finds_the_real_friction(run_main, tmp_path):
    search = "hydra/sweeper=optuna", "assumed.friction=interval(0.1,0.6)", "hydra.sweep.dir=search"
    run_main("-m", *search, "estimator=kalman", "launches=1000", "k=[128]", "seed=1")
    result = yaml.safe_load((tmp_path / "search/optimization_results.yaml").read_text())
    assert result["best_params"]["assumed.friction"] == pytest.approx(0.35, abs=0.03)
    assert result["best_value"] == pytest.approx(load_runs("search").success.max())


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("hydra/sweeper=optuna", ("maximize", 0)),
        ("hydra/sweeper=optuna hydra/sweeper/sampler=random", ("maximize", 0)),
        ("hydra/sweeper=optuna hydra.sweeper.direction=minimize hydra.sweeper.sampler.seed=null", ("minimize", None)),
        ("+search=mine", ("minimize", 123)),
        ("hydra/sweeper=mine", ("minimize", 0)),
        ("hydra/sweeper=optuna hydra/sweeper/sampler=mine", ("maximize", 5)),
    ],
)
def test_users_optuna_settings_take_precedence_wherever_they_are_set(run_main, write_files, overrides, expected):
    write_files(OPTUNA_CONFIGS)
    output = run_main("--config-dir", "conf", "--cfg", "hydra", "-p", "hydra.sweeper", *overrides.split(), defaults=())
    sweeper = yaml.safe_load(output)
    assert (sweeper["direction"], sweeper["sampler"]["seed"]) == expected


@pytest.mark.slow
def test_search_follows_a_users_config_and_is_stored_in_sqlite(run_main, write_files, tmp_path):
    write_files(OPTUNA_CONFIGS)
    search = "+search=mine", "hydra.sweeper.n_trials=3", "hydra.sweeper.storage=sqlite:///study.db"
    settings = "assumed.friction=interval(0.1,0.6)", "launches=60", "k=[128]", "hydra.sweep.dir=search"
    run_main("-m", "--config-dir", "conf", *search, *settings)
    success = load_runs("search").success
    result = yaml.safe_load((tmp_path / "search/optimization_results.yaml").read_text())
    assert result["best_value"] == pytest.approx(success.min()) and success.min() < success.max()
    with closing(sqlite3.connect(tmp_path / "study.db")) as database:
        frictions = [value for (value,) in database.execute("SELECT param_value FROM trial_params ORDER BY trial_id")]
    np.testing.assert_allclose(frictions, np.random.RandomState(123).uniform(0.1, 0.6, 3))


def test_wandb_sweep_file_gives_a_valid_command(build_plan_for):
    sweep = yaml.safe_load((CONFIG_DIRECTORY / "wandb_sweep.yaml").read_text())
    assert sweep["command"][2:4] == ["-m", "experiments.run"] and sweep["command"][-1] == "${args_no_hyphens}"
    overrides = [f"{key}={bounds['max']}" for key, bounds in sweep["parameters"].items()]
    assert build_plan_for(*sweep["command"][4:-1], *overrides).config.assumed.friction == 0.6
