import json
import shutil
import site
from pathlib import Path

import jax
import pytest

from experiments.execution import identity
from experiments.results import load_runs

SCORE = "def Mine(endings, task, **options):\n    {statement}\n    return FACTOR * task.miss(endings).mean()\n"
PACKAGE_SCORE = """
from importlib.resources import files
from pathlib import Path
from .constants import OFFSET

SCALE = float(files("my_package").joinpath("scale.txt").read_text())

def Mine(endings, task):
    return SCALE * task.miss(endings).mean() + OFFSET + float(Path("shift.txt").read_text())
"""


@pytest.mark.parametrize(
    ("imports", "statement", "options", "edited_file"),
    [
        ("from constants import FACTOR", "pass", "", "constants.py"),
        ("lazy from constants import FACTOR", "pass", "", "constants.py"),
        ("", "from package.constants import FACTOR", "", "package/constants.py"),
        ("import importlib", "FACTOR = importlib.import_module('constants').FACTOR", "", "constants.py"),
        ("import numpy", "FACTOR = numpy.loadtxt('factor.txt')", "", "factor.txt"),
        ("FACTOR = 1", "pass", "path: factor.txt", "factor.txt"),
        ("FACTOR = 1", "pass", "", "plugin.py"),
    ],
)
def test_edit_of_a_used_file_is_refused(
    run_main,
    write_component,
    write_files,
    fail_after_evaluation,
    take_snapshot,
    tmp_path,
    imports,
    statement,
    options,
    edited_file,
):
    write_files(
        {"constants.py": "FACTOR = 1", "package/constants.py": "FACTOR = 1", "factor.txt": "1", "unused.py": ""}
    )
    arguments = [
        *write_component("score", f"{imports}\n{SCORE.format(statement=statement)}", options),
        "hydra.run.dir=run",
    ]
    fail_after_evaluation()
    run_main(*arguments, status=1)

    original, snapshot = (tmp_path / edited_file).read_text(), take_snapshot("run")
    write_files({edited_file: original + "0" * (edited_file != "plugin.py") + "\n"})
    assert f"{edited_file} has changed" in run_main(*arguments, status=1) and take_snapshot("run") == snapshot

    write_files({edited_file: original, "unused.py": "EDITED = True"})
    assert "Resuming after 4" in run_main(*arguments)
    assert (tmp_path / "run/user_code" / edited_file).exists() == edited_file.endswith(".py")


@pytest.mark.parametrize("is_installed", [False, True], ids=["working_directory", "site_packages"])
def test_package_with_data_files_runs_and_each_edit_is_refused(cli, small, write_files, tmp_path, is_installed):
    # The user's site directory counts as site-packages, and PYTHONUSERBASE moves it into tmp_path.
    site_directory = Path("base", Path(site.getusersitepackages()).relative_to(site.getuserbase()))
    package = (site_directory if is_installed else Path()) / "my_package"
    environment = {"PYTHONUSERBASE": str(tmp_path / "base"), "PYTHONPATH": str(tmp_path / site_directory)}
    editable_files = {package / "constants.py": "OFFSET = 1", package / "scale.txt": "2", Path("shift.txt"): "3"}
    write_files(editable_files)
    write_files(
        {
            package / "__init__.py": "from .scores import Mine",
            package / "scores.py": PACKAGE_SCORE,
            "conf/score/mine.yaml": "mine: {_target_: my_package.Mine}",
        }
    )
    arguments = "-m", "--config-dir", "conf", "score=mine", *small, "seed=1,2", "hydra.sweep.dir=sweep"
    cli(*arguments, cwd=tmp_path, env=environment)
    expected = {
        "shift.txt",
        *(f"my_package/{name}" for name in ("__init__.py", "scores.py", "constants.py", "scale.txt")),
    }
    for index in range(2):
        assert set(json.loads((tmp_path / f"sweep/{index}/record.json").read_text())["user_files"]) == expected

    write_files({path: f"{content}0" for path, content in editable_files.items()})
    output = " ".join(cli(*arguments, cwd=tmp_path, env=environment, status=1).split())
    assert all(f"{path.name} has changed" in output for path in editable_files)


def test_finished_run_is_reprinted_only_for_the_same_identity(
    run_main, write_component, write_files, monkeypatch, tmp_path
):
    write_files({"constants.py": "FACTOR = 1"})
    arguments = [
        *write_component("score", "from constants import FACTOR\n" + SCORE.format(statement="pass")),
        "hydra.run.dir=run",
    ]
    run_main(*arguments, "+score.mine.extra=1")
    assert "score.mine.extra is 1 there and absent here" in run_main(*arguments, status=1)
    arguments.append("+score.mine.extra=1")
    assert "already finished" in run_main(*arguments, "chunk=2", "wandb.name=other")
    assert "world.friction is 0.35 there and 0.3 here" in run_main(*arguments, "world.friction=0.3", status=1)

    with jax.default_matmul_precision("highest"):
        assert "JAX_DEFAULT_MATMUL_PRECISION is None there and highest here" in run_main(*arguments, status=1)
    with monkeypatch.context() as patch:
        patch.setattr(identity.metadata, "version", lambda package: "99")
        assert "and 99 here" in run_main(*arguments, status=1)
    with monkeypatch.context() as patch:
        library, shell = identity.SOURCE_DIRECTORIES
        copy = shutil.copytree(library, tmp_path / "upgrade/courtyard", ignore=shutil.ignore_patterns("__pycache__"))
        (copy / "agent.py").write_text("")
        patch.setattr(identity, "SOURCE_DIRECTORIES", (copy, shell))
        assert "Courtyard's code has changed (courtyard/agent.py)" in run_main(*arguments, status=1)
    write_files({"constants.py": "FACTOR = 2"})
    assert "constants.py has changed" in run_main(*arguments, status=1)


@pytest.mark.slow
def test_x64_flag_belongs_to_the_identity(cli, small, tmp_path):
    cli(*small, "hydra.run.dir=run", cwd=tmp_path)
    output = cli(*small, "hydra.run.dir=run", cwd=tmp_path, env={"JAX_ENABLE_X64": "1"}, status=1)
    assert "JAX_ENABLE_X64 is False there and True here" in output


def test_run_of_an_earlier_release_is_refused_but_readable(run_main, root, tmp_path):
    shutil.copytree(root / "tests/data/run_v1", tmp_path / "run")
    assert "earlier release of Courtyard" in run_main("hydra.run.dir=run", status=1)
    assert len(load_runs("run")) == 2


def test_each_job_of_a_sweep_records_only_its_own_files(run_main, write_files, tmp_path):
    write_files({"constants.py": "FACTOR = 1"})
    for name in ("first", "second"):
        source = "from constants import FACTOR\n" + SCORE.format(statement="pass")
        write_files({f"{name}.py": source, f"conf/score/{name}.yaml": f"{name}: {{_target_: {name}.Mine}}"})
    run_main("-m", "--config-dir", "conf", "score=first,second", "hydra.sweep.dir=sweep")
    assert set(json.loads((tmp_path / "sweep/1/record.json").read_text())["user_files"]) == {
        "second.py",
        "constants.py",
    }


def test_directory_with_foreign_files_is_refused(run_main, write_files):
    write_files({"run/results.csv": "mine"})
    assert "already holds results.csv" in run_main("hydra.run.dir=run", status=1)


def test_redirected_link_and_newly_used_file_are_refused_but_a_written_file_is_not(
    run_main, write_component, write_files, tmp_path
):
    write_files({"one.txt": "1", "two.txt": "2"})
    (tmp_path / "link.txt").symlink_to("one.txt")
    source = """
import os
FACTOR = float(open("optional.txt" if os.path.exists("optional.txt") else "link.txt").read())
print(FACTOR, file=open("log.txt", "a"), flush=True)
"""
    arguments = *write_component("score", source + SCORE.format(statement="pass"), "log: log.txt"), "hydra.run.dir=run"
    run_main(*arguments)
    assert "already finished" in run_main(*arguments)
    write_files({"optional.txt": "3"})
    assert "optional.txt is used here but not there" in run_main(*arguments, status=1)
    (tmp_path / "optional.txt").unlink()
    (tmp_path / "link.txt").unlink()
    (tmp_path / "link.txt").symlink_to("two.txt")
    assert "link.txt has changed" in run_main(*arguments, status=1)
