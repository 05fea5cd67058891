import errno
import fcntl
import os
import shlex
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import courtyard as cy
from experiments.execution import resume
from experiments.execution.lock import lock_run_directory
from experiments.results import load_runs

LONG = [
    "estimator=two_readings",
    "launches=100000",
    "k=128",
    "wandb.mode=disabled",
    "diagnosis.launches=0",
    "baselines.launches=1",
]


def start_until_first_save(arguments, directory, progress_pattern):
    command = [sys.executable, "-m", "experiments.run", *arguments]
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while not any(directory.glob(progress_pattern)):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)
    return process


@pytest.mark.slow
def test_killed_run_resumes_to_the_same_results_on_other_devices(cli, tmp_path):
    cli(*LONG, "hydra.run.dir=whole", cwd=tmp_path)
    process = start_until_first_save([*LONG, "hydra.run.dir=cut"], tmp_path, "cut/progress/tally.npz")
    process.kill()
    process.communicate()
    assert "Resuming after" in cli(*LONG, "hydra.run.dir=cut", cwd=tmp_path, env={"JAX_NUM_CPU_DEVICES": "3"})
    assert (tmp_path / "cut/results.csv").read_bytes() == (tmp_path / "whole/results.csv").read_bytes()
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / name / "outcomes.parquet") for name in ("cut", "whole")))


@pytest.mark.slow
@pytest.mark.parametrize("sweep", [[], ["-m", "seed=1,2"]], ids=["single", "sweep"])
def test_command_printed_after_ctrl_c_resumes_when_pasted(tmp_path, sweep):
    directory = tmp_path / "café, it's"
    directory.mkdir()
    process = start_until_first_save([*sweep, *LONG], directory, "**/progress/tally.npz")
    process.send_signal(signal.SIGINT)
    command = process.communicate()[0].splitlines()[-1]
    assert process.returncode == 130
    output = subprocess.run(command, shell=True, cwd=directory, capture_output=True, text=True, check=True).stdout
    assert "Resuming after" in output and load_runs(directory).run.nunique() == (2 if sweep else 1)


def test_command_printed_after_a_full_disk_finishes_the_run(run_main, monkeypatch, tmp_path):
    def fail(path, arrays):
        path.parent.mkdir()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(resume, "write_arrays", fail)
        output = run_main(status=1)
    assert "No space left" in output
    run_main(*shlex.split(output.splitlines()[-1])[3:], defaults=())
    assert len(list(tmp_path.glob("outputs/*/*"))) == len(list(tmp_path.glob("outputs/*/*/summary.txt"))) == 1


@pytest.mark.parametrize(
    ("name", "is_deleted"), [("outcomes-0", False), ("outcomes-4", True), ("outcomes-8", False), ("tally", False)]
)
def test_damaged_progress_is_recomputed_first(run_main, fail_after_evaluation, monkeypatch, tmp_path, name, is_deleted):
    monkeypatch.setattr(resume, "MAX_UNSAVED_LAUNCH_COUNT", 4)
    arguments = "launches=10", "chunk=4"
    run_main(*arguments, "hydra.run.dir=whole")
    fail_after_evaluation()
    run_main(*arguments, "hydra.run.dir=cut", status=1)
    path = tmp_path / f"cut/progress/{name}.npz"
    path.unlink() if is_deleted else path.write_bytes(path.read_bytes()[:100])
    assert f"{name}.npz is" in run_main(*arguments, "hydra.run.dir=cut")
    for table in ("results", "outcomes"):
        pd.testing.assert_frame_equal(*(load_runs(run, table=table).drop(columns="run") for run in ("cut", "whole")))


def test_finished_run_with_a_truncated_table_is_evaluated_again(run_main, tmp_path):
    run_main("hydra.run.dir=run")
    content = (tmp_path / "run/results.csv").read_bytes()
    (tmp_path / "run/results.csv").write_bytes(content[:300])
    assert "results.csv is truncated" in run_main("hydra.run.dir=run")
    assert (tmp_path / "run/results.csv").read_bytes() == content


def test_locked_directory_names_the_lock_file_and_its_owner(tmp_path):
    expected = f"process {os.getpid()} on host .* {tmp_path}/.lock"
    with lock_run_directory(tmp_path), pytest.raises(cy.InputError, match=expected), lock_run_directory(tmp_path):
        pass


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_stale_lock_of_another_host_is_named_without_flock(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", fail)
    (tmp_path / ".lock").write_text("4242\nnode17\n")
    with (
        pytest.raises(cy.InputError, match="process 4242 on host node17.*delete the lock file"),
        lock_run_directory(tmp_path),
    ):
        pass


@pytest.mark.slow
def test_control_task_resumes_to_the_same_results(run_main, monkeypatch, tmp_path):
    monkeypatch.setattr(resume, "MAX_UNSAVED_LAUNCH_COUNT", 4)
    arguments = "task=dock", "task.max_steps=20", "horizon=5", "k=[4,8]", "launches=8", "chunk=4"
    run_main(*arguments, "hydra.run.dir=whole")

    def fail_after_first_chunk(*arguments):
        yield next(cy.evaluate_chunks(*arguments))
        raise OSError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(resume, "evaluate_chunks", fail_after_first_chunk)
        run_main(*arguments, "hydra.run.dir=cut", status=1)
    assert "Resuming after 4 of 8" in run_main(*arguments, "hydra.run.dir=cut")
    for table in ("results", "outcomes", "plan_error"):
        pd.testing.assert_frame_equal(*(load_runs(run, table=table).drop(columns="run") for run in ("cut", "whole")))
    assert load_runs("cut")[["horizon", "k", "model_steps"]].to_numpy().tolist() == [[5, 4, 20], [5, 8, 40]]
