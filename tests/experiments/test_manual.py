"""The manual's examples and the notebooks, run as a reader would run them."""

import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest
from hydra import compose, initialize_config_dir

from experiments.config import CONFIG_DIRECTORY
from experiments.results import load_runs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACEHOLDER = re.compile(r"FILE|DIRECTORY|NAME")
# The overrides that shorten a full-size training, by an argument of its command.
REDUCED_SIZES = {
    "model=my_pets": ["train.trials=4", "train.rounds=2", "train.seed=0", "launches=4"],
    "environment=two_balls": ["launches=8", "baselines.launches=8", "train.trials=20", "train.rounds=1"],
    "sensor=radar": ["launches=8", "baselines.launches=8"],
}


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


def has_examples(page):
    return bool(list_run_commands(page) or list_code_blocks(page, "python"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_are_valid_and_links_resolve(page, build_plan_for):
    for arguments in list_run_commands(page):
        if not any(argument.startswith("-") for argument in arguments):
            assert build_plan_for(*arguments, validate=False).labels
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\(([^)#:]+)[#)]", prose):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", [page for page in PAGES if not has_examples(page)], ids=lambda page: page.name)
def test_page_without_examples_names_valid_settings_and_files(page):
    spans = re.findall(r"`([^`\n]+)`", page.read_text())
    paths = [span for span in spans if re.fullmatch(r"[a-z_]+/[a-z_/]*(\.py)?", span)]
    for path in paths:
        assert any((ROOT / package / path).exists() for package in ("", "courtyard", "experiments")), path

    with initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        sections = {*compose("config"), *(path.name for path in CONFIG_DIRECTORY.iterdir())}
        settings = [span for span in spans if (match := re.match(r"'?(\w+)[\w.]*=", span)) and match[1] in sections]
        for span in settings:
            compose("config", shlex.split(span))
    assert paths or settings


@pytest.fixture
def run_examples(build_plan_for, run_main, write_files, tmp_path):
    """Runs a page's Python blocks and its commands with a plug-in, and validates its other commands."""

    def run(page, reduced_sizes):
        shutil.copytree(ROOT / "tests/data/run_v1", tmp_path / "outputs/run_v1")
        write_files(list_example_files(page))
        for arguments in list_run_commands(page):
            if "--config-dir" in arguments:
                sizes = [*reduced_sizes.get(argument, []) for argument in arguments]
                run_main(*arguments, *sizes, defaults=["diagnosis.launches=0", "wandb.mode=disabled"])
            elif not any(argument.startswith("-") for argument in arguments):
                build_plan_for(*arguments)
        exec("\n".join(list_code_blocks(page, "python")), {"__name__": __name__})

    return run


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, run_examples, tmp_path):
    run_examples(page, REDUCED_SIZES)

    if page.name == "extending.md":
        final = load_runs(tmp_path).query("k == 512")
        assert {"straight", "linear", "saved"} <= set(final.model) and "spiral" in set(final.planner)
        saved, linear = (final[final.model == name].success.tolist() for name in ["saved", "linear"])
        assert saved == linear > [0.5]
    if page.name == "environments.md":
        assert load_runs(tmp_path).query("estimator == 'particle_filter'").success.item() == 1
    if page.name == "own_learners.md":
        results = load_runs(tmp_path)
        assert {"my_pets", "gaussian", "mixture"} <= set(results.model)
        assert results.query("estimator == 'regression' and k == 512").success.item() > 0.5


@pytest.mark.training
def test_guides_ensemble_docks_and_its_mixture_beats_one_gaussian(run_examples, tmp_path):
    run_examples(ROOT / "docs/own_learners.md", reduced_sizes={})

    results = load_runs(tmp_path)
    success = results.query("model == 'my_pets'").groupby("train_seed").success.last()
    assert success.index.tolist() == [0, 1, 2] and success.min() >= 0.9
    quality = load_runs(results.query("model == 'mixture'").run.iloc[0], table="model_quality")
    log_likelihood = quality.groupby("model").log_likelihood.mean()
    assert log_likelihood["mixture"] > log_likelihood["gaussian"] + 1


@pytest.mark.training
def test_guides_environment_is_solved_by_its_agents(run_examples, tmp_path):
    run_examples(ROOT / "docs/environments.md", reduced_sizes={})

    success = load_runs(tmp_path).groupby(["estimator", "model"]).success.max()
    assert success["true_state", "simulator"] == 0  # its model has the controls reversed
    assert success["particle_filter", "simulator"] >= 0.95
    assert min(success["learned", "ensemble"], success["learned", "reward_model"]) >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
