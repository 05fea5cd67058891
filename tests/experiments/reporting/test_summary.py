import re

import pandas as pd
import pytest

from experiments.reporting.text import format_table

DRIFT_LEARNER = """
import jax
import courtyard as cy

class Mine(cy.Learner):
    def fit(self, trials, known, key, report):
        return 0.01 * jax.random.normal(key, (4,))

    def step(self, params, state, known):
        return state.at[:2].add(0.03 * state[2:]) + params
"""


def join_lines(text):
    return " ".join(text.split())


def test_summary_names_each_assumed_value_that_differs(run_main):
    assert "assumed." not in run_main("world.friction=0.2")
    output = run_main("world.friction=0.1", "assumed.friction=0.35", "assumed.curtain=[2,3]")
    assert re.findall(r"assumed\.(\S+) differs from world\.(\S+)\.\n", output) == [
        ("friction=0.35", "friction=0.1"),
        ("curtain=[2,3]", "curtain=[2.6,3.4]"),
    ]


@pytest.mark.slow
def test_summary_gives_the_measured_success_beside_the_computed_budget(run_main):
    settings = "task.max_nudge=0.5", "k=[66,2000]", "seed=1", "launches=300", "baselines.launches=300"
    output = join_lines(run_main(*settings, "hydra.run.dir=run"))
    success = pd.read_csv("run/results.csv").success[0]
    assert success < 0.7
    assert "K=66 would win 99 %" in output and f"Measured, K=66 wins {100 * success:.1f} %" in output
    assert "planning (computed)" in output


def test_setting_that_ignores_sigma_appears_once(run_main):
    output = run_main("estimator=[true_state,line_fit]", "noise.sigma=[0.01,0.1]", "k=[8]")
    rows = re.findall(r"^(\w*) +(any|0\.01|0\.1) +8 ", output, re.MULTILINE)
    assert rows == [("true_state", "any"), ("line_fit", "0.01"), ("", "0.1")]
    assert max(map(len, output.split("Results:")[0].splitlines())) <= 80


def test_summary_says_what_a_learned_agent_was_given_and_that_it_has_one_seed(run_main, write_component):
    learner = *write_component("model", DRIFT_LEARNER), "train.trials=4"
    output = join_lines(run_main(*learner, "estimator=kalman", "hydra.run.dir=run"))
    assert re.search(r"mine first spent 4 real trials on learning\. Given: .*friction.*kalman", output)
    assert "one training seed" in output
    quality = pd.read_csv("run/model_quality.csv").iloc[-1]
    assert f"mine-4 {quality.step} {quality.median_error:.3f} {quality.p90_error:.3f}" in output


def test_summary_gives_the_mean_over_training_seeds(run_main, write_component):
    learner = *write_component("model", DRIFT_LEARNER), "train.trials=4"
    output = join_lines(run_main(*learner, "train.seed=[0,1,2]", "hydra.run.dir=run"))
    results, seeds = (pd.read_csv(f"run/{name}.csv").query("k == 8") for name in ("results", "seeds"))
    (mean,) = seeds.itertuples()
    assert mean.real_miss == pytest.approx(results.real_miss.mean()) and results.real_miss.nunique() == 3
    assert f"3 {100 * mean.success:.1f} ({100 * mean.seed_low:.1f}, {100 * mean.seed_high:.1f})" in output
    assert "one training seed" not in output


@pytest.mark.slow
def test_policy_has_no_claim_no_remedy_and_no_warning(run_main):
    settings = "agent=ppo", "train.trials=[32,64]", "launches=4", "wandb.mode=disabled", "hydra.run.dir=run"
    output = join_lines(run_main(*settings, defaults=()))
    assert re.search(r"ppo 32 trials 0.1 1 [\d.]+ \([\d., ]+\) – – \d", output)
    assert "WARNING" not in output and "points regained" not in output
    assert pd.read_csv("run/results.csv").claimed.isna().all() and pd.read_csv("run/diagnosis.csv").empty


def test_goal_that_no_nudge_reaches_is_reported(run_main):
    assert "not reached" in run_main("task.goal=[0,0]", "task.goal_radius=0.01")


def test_text_table_keeps_markup_and_wide_numbers():
    text = format_table("[b]title", ["agent", "a", "b"], [["[red]x", "1" * 50, "2" * 50]])
    assert all(part in text for part in ("[b]title", "[red]x", "1" * 50, "2" * 50))
