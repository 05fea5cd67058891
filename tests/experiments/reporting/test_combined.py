import pandas as pd
import pytest

from experiments.config.records import Label
from experiments.reporting import combined


def create_run(run, success, options=None, **label):
    label = Label(**{"estimator": "kalman", "model": "net", "planner": "cem", "score": "miss", "sigma": 0.1} | label)
    results = {"success": success, "success_low": success - 0.02, "success_high": success + 0.02, "real_miss": 1.0}
    return {**label._asdict(), "k": 8, "launches": 100, **results, "run": run, **(options or {})}


@pytest.fixture
def combine(tmp_path, monkeypatch):
    """Combines rows, and returns the text and the figures by name."""
    figures = {}
    monkeypatch.setattr(
        combined, "save_figure", lambda figure, directory, name: figures.update({name: figure}) or directory / name
    )

    def combine_rows(rows, *options, **keywords):
        return " ".join(
            combined.write_combined_report(pd.DataFrame(rows), options, tmp_path, **keywords).split()
        ), figures

    return combine_rows


def test_swept_option_is_on_the_x_axis_with_the_mean_over_seeds(combine):
    rows = [
        create_run(f"{friction}/{seed}", friction + seed / 10, options, trials=30, train_seed=seed)
        for friction in (0.2, 0.4)
        for options in [{"assumed.friction": friction, "world.friction": friction}]
        for seed in range(3)
    ]
    text, figures = combine(rows, "assumed.friction", "world.friction")
    assert list(figures) == ["combined", "combined_vs_world.friction"]
    (axes,) = figures["combined_vs_world.friction"].axes
    assert axes.get_xlabel() == "world.friction"
    assert axes.lines[0].get_xydata().ravel().tolist() == pytest.approx([0.2, 30, 0.4, 50])
    assert "world.friction=0.4 0.1 8 50.0 (48.0, 52.0) (25.2, 74.8)" in text


def test_swept_text_option_gets_one_tick_per_value(combine):
    rows = [create_run(str(value), 0.5, {"world.curtain": value}) for value in ("[2.6, 3.4]", None)]
    (axes,) = combine(rows, "world.curtain")[1]["combined_vs_world.curtain"].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["[2.6, 3.4]", "null"]


def test_runs_with_equal_settings_and_other_results_stay_apart(combine):
    text, _ = combine([create_run("before", 0.3), create_run("after", 0.6)])
    assert "run before 0.1 8 30.0" in text and "run after 0.1 8 60.0" in text


def test_exchange_rate_uses_a_return_level_where_there_is_no_success(combine):
    def create_return_run(value, trials, seed):
        returns = {"mean_return": value, "return_low": value - 1, "return_high": value + 1}
        empty = dict.fromkeys(["success", "real_miss", "imagined_return", "real_return"], float("nan"))
        label = Label("kalman", "net", "cem", "return", 0, trials, train_seed=seed)
        return {**label._asdict(), "k": 8, "launches": 100, **returns, **empty, "run": "run"}

    rows = [
        create_return_run(mean + offset, trials, seed)
        for trials, mean in ((10, -300), (1000, -100))
        for seed, offset in enumerate((-10, 0, 10))
    ]
    text, figures = combine(rows, random_returns={"run": -1100})
    assert "return of -200.0" in text and "net 100 " in text and "random actions (-1,100)" in text
    assert "-100.0 (-101.0, -99.00) (-124.8, -75.16)" in text and "σ" not in text
    assert figures["combined_vs_trials"].axes[0].lines[0].get_ydata().tolist() == [-300, -100]
    assert "net 316 " in combine(rows, return_level=-150)[0]
    assert "No agent beats random actions" in combine(rows, random_returns={"run": 0})[0]


def test_exchange_rate_gives_the_trials_that_each_agent_needs(combine):
    curves = {"fast": [0.7, 0.9, 0.95], "slow": [0.1, 0.2, 0.5], "instant": [0.85, 0.9, 0.9]}
    rows = [
        create_run(model, success, model=model, trials=trials)
        for model, successes in curves.items()
        for trials, success in zip((10, 1000, 10_000), successes, strict=True)
    ]
    text, figures = combine(rows)
    assert "fast 100 instant ≤ 10 slow > 10,000" in text and "one seed" in text
    assert len(figures["combined_vs_trials"].axes[0].lines) == 3
