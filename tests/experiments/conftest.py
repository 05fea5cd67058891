import os
import sys
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir

from experiments import run
from experiments.config import CONFIG_DIRECTORY
from experiments.config.plan import build_plan
from experiments.config.preflight import validate_plan
from experiments.config.schema import resolve_config

# Every test uses these sizes unless it needs others, so that they share compiled code.
SMALL = ["k=8", "launches=4", "diagnosis.launches=0", "baselines.launches=1", "wandb.mode=disabled"]


@pytest.fixture
def small():
    return ["estimator=true_state", *SMALL]


@pytest.fixture
def build_plan_for():
    """Composes, parses and validates a command line's overrides, without running them."""

    def build(*overrides, validate=True):
        with initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
            config = compose("config", list(overrides))
        plan = build_plan(resolve_config(config), [CONFIG_DIRECTORY])
        if validate:
            validate_plan(plan)
        return plan

    return build


@pytest.fixture
def run_main(tmp_path, monkeypatch, capsys):
    """Runs `experiments.run` in this process and in `tmp_path`, without a run's figures, and returns its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a file edited within one second would be stale
    monkeypatch.setattr("experiments.reporting.report.save_figures", lambda *_: None)
    environment = dict(os.environ)

    def run_command(*arguments, status=0, defaults=("estimator=true_state", *SMALL)):
        keys = {str(argument).partition("=")[0] for argument in arguments}
        words = [*(override for override in defaults if override.partition("=")[0] not in keys), *map(str, arguments)]
        monkeypatch.setattr(sys, "argv", ["run", *words])
        monkeypatch.setattr(sys, "orig_argv", [sys.executable, "-m", "experiments.run", *words])
        try:
            run.main()
            exit_status = 0
        except SystemExit as error:
            exit_status = error.code or 0
        output = "".join(capsys.readouterr())
        assert exit_status == status, output
        return output

    yield run_command
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]


@pytest.fixture
def write_files(tmp_path):
    """Writes text or bytes to paths below `tmp_path`."""

    def write(contents):
        for name, content in contents.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def write_component(write_files):
    """Writes a user's component `mine`, as `plugin.py` and `conf/GROUP/mine.yaml`, and returns its arguments."""

    def write(group, source, options=""):
        write_files({"plugin.py": source, f"conf/{group}/mine.yaml": f"mine: {{_target_: plugin.Mine, {options}}}"})
        return ["--config-dir", "conf", f"{group}=mine"]

    return write


@pytest.fixture
def take_snapshot():
    def take(directory):
        paths = (path for path in Path(directory).rglob("*") if path.is_file() and path.name != ".lock")
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    return take


@pytest.fixture
def fail_after_evaluation(monkeypatch):
    """Makes the next run fail once its launches are evaluated, which leaves its progress on disk."""

    def arm():
        from experiments.execution import measure

        write_outcomes = measure.write_outcomes

        def fail(*_):
            monkeypatch.setattr(measure, "write_outcomes", write_outcomes)
            raise OSError(28, "No space left on device")

        monkeypatch.setattr(measure, "write_outcomes", fail)

    return arm
