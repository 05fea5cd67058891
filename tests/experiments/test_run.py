import json
import os
import subprocess
import sys

import numpy as np
import pytest
import yaml

from experiments.results import load_runs

FIGURES = ("success_vs_k", "success_vs_sigma", "miss_vs_k", "real_trials", "courtyard", "diagnosis")
METRICS = ["success", "success_low", "success_high", "claimed", "imagined_miss", "real_miss", "coverage"]


@pytest.fixture(scope="module")
def wheel_directory(root, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", directory, root]
    subprocess.run(build, check=True, capture_output=True)
    subprocess.run(
        [sys.executable, "-m", "zipfile", "-e", next(directory.glob("*.whl")), directory / "site"], check=True
    )
    return directory / "site"


def test_noise_sweep_runs_from_a_wheel(cli, wheel_directory, tmp_path):
    output = cli("noise=sweep", cwd=tmp_path, env={"PYTHONPATH": str(wheel_directory)})
    assert "To upload" in output.splitlines()[-1] and max(map(len, output.splitlines()[:-1])) <= 80

    (directory,) = tmp_path.glob("outputs/*/*")
    results, outcomes = load_runs(directory), load_runs(directory, table="outcomes")
    assert results.pop("constants_coverage").isna().all()  # no constant is drawn
    assert len(results) == 5 * 7 * 512 and np.isfinite(results.select_dtypes("number")).all(axis=None)
    two_readings = results.query("estimator == 'two_readings' and k == 128")
    assert (100 * two_readings.success).round(1).tolist()[:6] == [98.3, 91.7, 50, 23.3, 6.7, 0]
    means = outcomes.groupby(["estimator", "sigma"], sort=False, observed=True)[["success", "real_miss"]].mean()
    np.testing.assert_allclose(means, results.query("k == 512")[["success", "real_miss"]], rtol=1e-5)
    assert all((directory / "figures" / f"{name}.{kind}").stat().st_size for name in FIGURES for kind in ("png", "pdf"))
    assert json.loads((directory / "record.json").read_text())["commit"] is None  # the wheel ran, not the checkout
    config = yaml.safe_load((directory / "config.yaml").read_text())
    assert config["assumed"] == config["world"]


def test_users_experiments_directory_imports_beside_ours(wheel_directory, write_files, tmp_path):
    write_files({"experiments/train.py": "import experiments.config\nprint('mine')"})
    environment = os.environ | {"PYTHONPATH": str(wheel_directory)}
    assert (
        subprocess.check_output([sys.executable, "-m", "experiments.train"], cwd=tmp_path, env=environment) == b"mine\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_console_script_runs_when_users_package_shadows_ours(wheel_directory, write_files, small, tmp_path, launcher):
    write_files(
        {
            "experiments/__init__.py": "",
            "experiments/run.py": "raise SystemExit('mine')",
            "experiments/scores.py": "def worst(endings, task): return task.miss(endings).max()",
            "conf/score/worst.yaml": "worst: {_target_: experiments.scores.worst}",
        }
    )
    assert "courtyard = courtyard_cli:main" in next(wheel_directory.glob("*.dist-info/entry_points.txt")).read_text()
    command = [sys.executable, "-c", "import courtyard_cli; courtyard_cli.main()", "-m", f"hydra/launcher={launcher}"]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{wheel_directory}"}
    subprocess.run([*command, "--config-dir", "conf", "score=worst", *small], cwd=tmp_path, env=environment, check=True)
    (record,) = tmp_path.rglob("record.json")
    assert list(json.loads(record.read_text())["user_files"]) == ["experiments/scores.py"]


def test_run_finishes_when_its_output_pipe_is_closed(small, write_component, tmp_path):
    arguments = write_component(
        "score", "def Mine(endings, task):\n    print('tracing', flush=True)\n    return endings.sum()"
    )
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "experiments.run", *arguments, *small, "hydra.run.dir=run"]
    subprocess.run(command, cwd=tmp_path, stdout=write_end, stderr=write_end, check=True)
    os.close(write_end)
    assert (tmp_path / "run/summary.txt").exists()


def test_extreme_settings_give_finite_results(run_main, tmp_path):
    settings = "launches=1 k=1 noise.sigma=0 world.curtain=null world.friction=0 task.goal=[0,0] task.goal_radius=0.01"
    assert "not reached" in run_main(*settings.split(), "estimator=line_fit")
    assert np.isfinite(load_runs(tmp_path)[METRICS]).all(axis=None)
