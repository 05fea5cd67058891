import yaml

from experiments.results import load_runs


def read_replayed_config(run_main, run_directory, *overrides):
    arguments = "--config-path", run_directory, "--config-name", "config", "--cfg", "job", "--resolve"
    return yaml.safe_load(run_main(*arguments, *overrides, defaults=()))


def test_overrides_act_on_a_replay_as_on_the_shipped_config(run_main, tmp_path):
    run_main("planner=cem", "planner.cem.elites=3", "assumed.restitution=0.9", "hydra.run.dir=run")
    assert read_replayed_config(run_main, tmp_path / "run") == yaml.safe_load(
        (tmp_path / "run/config.yaml").read_text()
    )

    overrides = "world.friction=0.1", "world.restitution=0.5", "task.max_nudge=2", "planner=mppi"
    config = read_replayed_config(run_main, tmp_path / "run", *overrides)
    assert config["assumed"]["friction"] == 0.1 and config["assumed"]["restitution"] == 0.9
    assert config["train"]["max_nudge"] == 2 and list(config["planner"]) == ["mppi"]


def test_version_1_run_replays(run_main, root):
    config = read_replayed_config(run_main, root / "tests/data/run_v1", "world.friction=0.1")
    assert list(config["model"]) == ["fitted_physics"] and list(config["estimator"]) == ["kalman"]
    assert (config["k"], config["train"]["trials"], config["assumed"]["friction"]) == ([16, 128], 5, 0.1)


def test_replay_uses_the_copy_of_deleted_user_files(run_main, write_component, tmp_path):
    arguments = write_component(
        "score", "def Mine(endings, task, power): return task.miss(endings).mean() ** power", "power: 2"
    )
    run_main(*arguments, "hydra.run.dir=run")
    assert "score=mine" in (tmp_path / "run/command.txt").read_text()
    (tmp_path / "plugin.py").unlink()
    (tmp_path / "conf/score/mine.yaml").unlink()
    run_main("--config-path", "run", "hydra.run.dir=replay", defaults=())
    assert load_runs("replay").real_miss.tolist() == load_runs("run").real_miss.tolist()
