import io

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from PIL import Image

import courtyard as cy
from courtyard.training.metrics import ModelMetrics
from experiments.config.records import TrainingRecord
from experiments.figures.catalog import generate_figures
from experiments.figures.curves import plot_objective, plot_objective_against_k
from experiments.figures.scene import courtyard
from experiments.figures.style import save_figure
from experiments.figures.time_series import plot_time_series
from experiments.figures.training import plot_training


@pytest.fixture
def plot_run(run_main, monkeypatch):
    """Runs the command, and returns its figures by name."""

    def plot(*arguments, **options):
        figures = {}
        monkeypatch.setattr(
            "experiments.reporting.report.save_figures",
            lambda measurements, *_: figures.update(generate_figures(measurements)),
        )
        run_main(*arguments, **options)
        for figure in figures.values():
            assert_every_line_has_a_legend_entry(figure)
        return figures

    return plot


def assert_every_line_has_a_legend_entry(figure):
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    entries = {text.get_text() for legend in legends for text in legend.get_texts()}
    assert {line.get_label() for axes in figure.axes for line in axes.lines} <= entries


def get_titles(figure):
    return [axes.get_title(loc="left") for axes in figure.axes]


def test_figures_of_the_lesson(plot_run):
    settings = "estimator=[true_state,two_readings,kalman]", "noise.sigma=[0.01,0.1]", "wandb.mode=disabled"
    figures = plot_run(*settings, defaults=())
    assert set(figures) == {"success_vs_k", "miss_vs_k", "success_vs_sigma", "real_trials", "courtyard", "diagnosis"}

    rough, best = get_titles(figures["courtyard"])
    assert rough.startswith("two_readings") and "launch 28" in rough and rough.endswith("real miss 3.27 m")
    assert best.startswith("kalman")

    assert [len(axes.lines) for axes in figures["success_vs_k"].axes] == [2, 3, 3]  # the formula, and each σ

    reliability, remedies = figures["diagnosis"].axes
    (overconfident,) = (line for line in reliability.lines if line.get_label() == "two_readings")
    assert overconfident.get_xydata().tolist() == [[100, 0]]
    (error_bars,) = (collection for collection in remedies.collections if isinstance(collection, LineCollection))
    (unchanged,) = remedies.lines
    assert len(unchanged.get_xdata()) >= 5 and len(error_bars.get_segments()) == 9 - len(unchanged.get_xdata())

    hatches = {bars.get_label(): bars[0].get_hatch() for bars in figures["real_trials"].axes[0].containers}
    assert hatches["computed from p"] and not hatches["measured"]


def test_figure_of_one_point_is_not_drawn(plot_run):
    assert not [name for name in plot_run("k=[8]") if "_vs_" in name or name == "success"]


@pytest.mark.slow
def test_figures_of_learned_models(plot_run):
    learning = "model.ending_net.steps=100", "train.trials=[2,4]", "train.seed=[0,1]"
    figures = plot_run("model=[ending_net,simulator]", *learning)
    (axes,) = figures["success_vs_trials"].axes
    assert axes.lines[0].get_xdata().tolist() == [2, 4]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        "ending_net",
        "simulator",
        "95 % over launches",
        "95 % over training seeds",
    ]
    assert "ending_net-4-seed1" in get_titles(figures["training"])


@pytest.mark.slow
def test_figures_of_a_control_task(plot_run):
    figures = plot_run("task=dock", "task.max_steps=6", "estimator=kalman", "horizon=[2,4]", "k=4")
    assert set(figures) == {"success", "success_vs_horizon", "success_vs_model_steps", "plan_error", "episode"}
    assert figures["success_vs_horizon"].axes[0].lines[0].get_xdata().tolist() == [2, 4]
    assert figures["success_vs_model_steps"].axes[0].lines[0].get_xdata().tolist() == [8, 16]
    assert [len(line.get_xdata()) for line in figures["plan_error"].axes[0].lines] == [2, 4]
    rows = [label.get_text() for label in figures["success"].axes[0].get_yticklabels()]
    assert rows == ["kalman H=2", "kalman H=4", "baseline: nothing", "baseline: random", "baseline: feedback"]
    assert "not docked after 6 steps" in get_titles(figures["episode"])[0]


def test_readings_of_a_users_sensor_are_not_drawn_as_positions(plot_run, write_component):
    source = "class Mine:\n    def observe(self, state, known, key):\n        return state[2:]\n"
    (axes,) = plot_run(*write_component("sensor", source))["courtyard"].axes
    labels = {line.get_label() for line in axes.lines}
    assert "real path" in labels and "readings" not in labels


def test_time_series_of_a_large_state_shows_each_leaf_that_changes():
    steps = np.arange(4.0)
    states = {"grid": steps[:, None, None] * np.ones((30, 30)), "mass": np.ones(4), "speed": 2 * steps}
    means = jax.tree.map(lambda leaf: np.nan * leaf[:-1], states)
    beliefs = means, jax.tree.map(lambda leaf: leaf[:, None], means)
    scene = cy.EpisodeScene(None, None, states, None, np.zeros((3, 4, 2)), *beliefs, None, None, None, steps[1:])
    figure = plot_time_series(scene, "agent")
    panels = {axes.get_title(): axes for axes in figure.axes}
    assert len(panels) == 12 + 6 + 1 and "state mass" not in panels and "action[2, 1]" in panels
    assert [line.get_ydata().tolist() for line in panels["state speed"].lines] == [[0, 2, 4, 6]]
    assert "return 6.000 in 3 steps; 12 of 902 state values shown" in figure.texts[0].get_text()
    with pytest.raises(cy.InputError, match=r"Flat.render must return an image of shape \(height, width, 3\)"):
        plot_time_series(scene._replace(world=type("Flat", (), {"render": lambda *_: steps})()), "agent", True)


def test_training_figure_names_both_distributions_and_the_quantity():
    values, errors = np.arange(40.0).reshape(4, 10), np.array([0.5, 2])
    metrics = ModelMetrics(np.array([1, 2]), *[errors] * 4, np.nan, values, values, "state")
    figure = plot_training(
        [TrainingRecord("net-4", "model", "net", 4, 0, {}, {"test": metrics, "training": metrics}, ())]
    )
    assert get_titles(figure)[2::2] == ["held-out test error", "held-out training error"]
    assert figure.axes[2].get_ylabel() == "error of the state"
    assert figure.axes[2].lines[0].get_ydata().tolist() == [0.5, 2]


def create_curves(names):
    points = pd.DataFrame({"sigma": 0.1, "k": [1, 2], "success": 0.5, "success_low": 0.4, "success_high": 0.6})
    return pd.concat([points.assign(agent=name) for name in names], ignore_index=True)


def test_fifty_agents_get_distinct_colors_within_each_panel():
    figure = plot_objective(create_curves([f"agent {index}" for index in range(50)]), "k")
    assert sum(len({line.get_color() for line in axes.lines}) for axes in figure.axes) == 50
    assert_every_line_has_a_legend_entry(figure)


def test_names_stay_text_and_pdf_has_no_type_3_font(tmp_path):
    figure = plot_objective_against_k(create_curves([r"=1+$\frac$", "_private"]), p=0.1)
    assert_every_line_has_a_legend_entry(figure)
    path = save_figure(figure, tmp_path, "against a/b.c")
    assert path == tmp_path / "against_a_b.c.png" and Image.open(path).width > 500
    content = path.with_suffix(".pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content


def test_arrows_that_leave_the_floor_are_still_drawn():
    scene = cy.play(cy.Agent(cy.two_readings), cy.Experiment(), sigma=0.1, launch=7)
    figure = courtyard(scene._replace(nudge=100 * scene.nudge), "Launch 7")

    def render():
        figure.savefig(buffer := io.BytesIO(), format="raw", dpi=40)
        return buffer.getvalue()

    with_arrow = render()
    figure.axes[0].texts[-1].remove()
    assert render() != with_arrow
