"""The manual's examples and the notebooks, run as a reader would run them."""

import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

from experiments.results import load_runs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACEHOLDER = re.compile(r"FILE|DIRECTORY|NAME")


def list_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def list_example_files(page):
    """Returns the blocks whose first line is a comment with a file's path, by that path."""
    blocks = list_code_blocks(page, "python") + list_code_blocks(page, "yaml")
    return {match[1]: block for block in blocks if (match := re.match(r"# (\S+\.(py|yaml))\n", block))}


def list_run_commands(page):
    lines = "".join(list_code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    commands = [line for line in lines if line.startswith("python -m experiments.run") and not PLACEHOLDER.search(line)]
    return [shlex.split(command, comments=True)[3:] for command in commands]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_are_valid_and_links_resolve(page, build_plan_for):
    for arguments in list_run_commands(page):
        if not any(argument.startswith("-") for argument in arguments):
            assert build_plan_for(*arguments, validate=False).labels
    for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
        assert (page.parent / link).exists(), link


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, build_plan_for, run_main, write_files, tmp_path):
    shutil.copytree(ROOT / "tests/data/run_v1", tmp_path / "outputs/run_v1")
    write_files(list_example_files(page))
    for arguments in list_run_commands(page):
        if "--config-dir" in arguments:
            run_main(*arguments, defaults=["diagnosis.launches=0", "wandb.mode=disabled"])
        elif not any(argument.startswith("-") for argument in arguments):
            build_plan_for(*arguments)
    exec("\n".join(list_code_blocks(page, "python")), {"__name__": __name__})

    if page.name == "extending.md":
        final = load_runs(tmp_path).query("k == 512")
        assert {"straight", "linear", "saved"} <= set(final.model) and "spiral" in set(final.planner)
        saved, linear = (final[final.model == name].success.tolist() for name in ["saved", "linear"])
        assert saved == linear > [0.5]


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
