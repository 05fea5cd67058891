import numpy as np
import pandas as pd
import pytest
from scipy import stats

import courtyard as cy
from experiments.config.records import Label
from experiments.reporting.files import read_table, write_table
from experiments.reporting.headline import compute_headline
from experiments.reporting.seeds import average_seeds


@pytest.fixture
def read_lesson_table(run_main):
    """Runs the lesson's 60 launches, and returns a function that reads one of the run's tables."""
    run_main("estimator=[two_readings,kalman]", "hydra.run.dir=run", "wandb.mode=disabled", defaults=())
    return lambda name: (
        pd.read_parquet("run/outcomes.parquet") if name == "outcomes" else pd.read_csv(f"run/{name}.csv")
    )


def test_tables_hold_the_values_that_follow_from_the_outcomes(read_lesson_table):
    outcomes = read_lesson_table("outcomes")
    rough, filtered = (outcomes[outcomes.estimator == name] for name in ("two_readings", "kalman"))
    assert (rough.success.sum(), filtered.success.sum()) == (0, 51)

    (pair,) = read_lesson_table("comparisons").itertuples()
    assert (pair.estimator_a, pair.estimator_b, pair.k, pair.launches) == ("two_readings", "kalman", 512, 60)
    assert pair.difference == pytest.approx(-51 / 60)
    assert pair.p_value == pytest.approx(stats.binomtest(0, 51).pvalue, rel=1e-6, abs=0)
    half_width = stats.norm.ppf(0.975) * np.sqrt((53 / 62 - (51 / 62) ** 2) / 62)  # Bonett and Price
    assert (pair.low, pair.high) == pytest.approx((-51 / 62 - half_width, -51 / 62 + half_width))

    calibration = read_lesson_table("calibration").query("estimator == 'kalman'")
    bins = filtered.groupby(np.minimum(filtered.claimed * 10, 9).astype(int) / 10)
    assert calibration.claimed_from.tolist() == list(bins.groups) and len(calibration) > 1
    assert calibration.launches.tolist() == bins.size().tolist()
    np.testing.assert_allclose(calibration[["claimed", "success"]], bins[["claimed", "success"]].mean(), atol=1e-4)

    diagnosis = read_lesson_table("diagnosis").query("estimator == 'kalman'").set_index("remedy")
    larger_search = cy.evaluate(cy.Agent(), cy.Experiment(k=[4096]), 0.1).outcomes["success"].mean()
    assert diagnosis.k.to_dict() == {"true_state": 512, "true_world": 512, "larger_search": 4096}
    np.testing.assert_allclose(diagnosis.remedied, [1, 0.85, larger_search])
    np.testing.assert_allclose(diagnosis.gain, diagnosis.remedied - 0.85, atol=1e-12)
    assert diagnosis.changed.tolist()[:2] == [9, 0] and diagnosis.gain_low["true_state"] > 0

    baselines = read_lesson_table("baselines").set_index("approach")
    assert baselines.p["blind"] == pytest.approx(789 / 30_720)
    assert baselines.real_trials.round(1).to_dict() == {"nothing": 0, "blind": 35.8, "evolution": 20.8, "planning": 1}
    assert (baselines.median_real_trials["evolution"], baselines.imagined_trials["planning"]) == (16.5, 177)
    assert baselines.computed.tolist() == [False, False, False, True]


def create_seed_results(successes):
    labels = [Label("kalman", "net", "shooting", "miss", 0.1, 30, 0, seed) for seed in range(len(successes))]
    labels.append(Label("kalman", "simulator", "shooting", "miss", 0.1))
    success = np.array([*successes, 0.9])
    return pd.DataFrame(labels).assign(
        k=8, launches=2000, success=success, success_low=success - 0.02, success_high=success + 0.02
    )


def test_interval_over_seeds_is_separate_from_the_interval_over_launches():
    successes = [0.55, 0.73, 0.67]
    learned, given = average_seeds(create_seed_results(successes)).itertuples()
    assert (learned.success, learned.success_low, learned.success_high) == pytest.approx((0.65, 0.63, 0.67))
    assert (learned.seed_low, learned.seed_high) == pytest.approx(stats.ttest_1samp(successes, 0).confidence_interval())
    assert (learned.seed_count, given.seed_count) == (3, 0) and np.isnan(given.seed_low)


def test_headline_counts_an_agent_once_however_many_seeds_it_has():
    assert compute_headline(create_seed_results([0.4, 0.5, 0.6]))["success"] == pytest.approx(0.7)


def test_names_stay_text_in_csv_files(tmp_path):
    write_table(tmp_path / "table.csv", pd.DataFrame({"model": ["=1+1", "NA", "007"], "gain": -1}))
    assert read_table(tmp_path / "table.csv").to_dict("list") == {"model": ["'=1+1", "NA", "007"], "gain": [-1] * 3}
