"""Reports on a user's environment, which has no σ, no misses, and perhaps no success."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.figures.catalog import save_figures
from experiments.reporting.headline import read_objective
from experiments.results import combine_runs, load_runs

CART = """
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import courtyard as cy

class Mine(eqx.Module):
    gain: float = 1.0
    max_steps: int = eqx.field(default=6, static=True)
    action_space: cy.Box = cy.Box(-np.ones((1, 2)), np.ones((1, 2)))

    def reset(self, key):
        return {"position": 3 + jax.random.normal(key, (2,)), "step": jnp.array(0)}

    def step(self, state, action, key):
        position = state["position"] + self.gain * action[0]
        return {"position": position, "step": state["step"] + 1}, -jnp.sum(position**2), False

    def observe(self, state, key):
        return state["position"]

    def render(self, state):
        return np.full((4, 6, 3), 40 * int(state["step"]), np.uint8)
"""
SUCCESS = """
    def is_success(self, state):
        return jnp.abs(state["position"]).max() < 1
"""
NAN_SCORE = """
import jax.numpy as jnp

class Mine:
    def compute_cost(self, trajectories, *_):
        return jnp.where(trajectories.actions[0, 0, 0] > 0, jnp.nan, -trajectories.rewards.sum())
"""
COMMON = "estimator=true_state", "horizon=2", "baselines.launches=4"


def test_run_without_success_is_reported_by_its_return(
    run_main, write_component, read_offline_run, monkeypatch, tmp_path
):
    monkeypatch.setattr("experiments.reporting.report.save_figures", save_figures)
    settings = "planner=[shooting,cem]", "k=[8,32]", "assumed.gain=-1", "diagnosis.launches=4", "wandb.mode=offline"
    output = run_main(*write_component("environment", CART), *COMMON, *settings, "hydra.run.dir=run")
    assert not re.search("σ|metres|success|miss|nan", output.split("Results:")[0])

    outcomes = load_runs("run", table="outcomes")
    first, second = (outcomes[outcomes.planner == name]["return"].to_numpy(float) for name in ("shooting", "cem"))
    (pair,), test = pd.read_csv("run/comparisons.csv").itertuples(), stats.ttest_rel(first, second)
    assert (pair.low, pair.high, pair.p_value) == pytest.approx((*test.confidence_interval(), test.pvalue))
    leader = "shooting" if first.mean() > second.mean() else "cem"
    assert re.search(rf"Ranking\n.*\n.*\n{leader} +{max(first.mean(), second.mean()):.1f} +\+", output)

    diagnosis = pd.read_csv("run/diagnosis.csv").query("planner == 'shooting'").set_index("remedy")
    assert diagnosis.gain.idxmax() == "true_world" and diagnosis.gain_low["true_world"] > 0
    assert diagnosis.mean_return.tolist() == pytest.approx([first.mean()] * 4)

    run, expected = read_offline_run("run"), outcomes["return"].mean()
    assert [run.summary["mean_return"], read_objective(tmp_path / "run")] == pytest.approx([expected] * 2)
    assert {"mean_return_vs_k/cem", "imagined_return_vs_k/cem"} <= run.keys
    assert not [key for key in (*run.keys, *run.summary) if re.search("sigma|success|miss", key)]
    assert {path.stem for path in tmp_path.glob("run/figures/*.png")} == {
        *("return", "return_vs_k", "return_vs_model_steps", "plan_return_vs_k", "plan_error", "episode", "diagnosis")
    }


def test_run_with_success_also_prints_its_return(run_main, write_component, tmp_path):
    output = run_main(*write_component("environment", CART + SUCCESS), *COMMON, "hydra.run.dir=run")
    (row,) = pd.read_csv("run/results.csv").itertuples()
    assert re.search(rf"{100 * row.success:.1f} \(.*\) +{row.mean_return:#.4g}", output) and "σ" not in output
    assert read_objective(tmp_path / "run") == row.success


def test_nan_cost_of_any_candidate_is_warned_of(run_main, write_component, write_files):
    write_files({"scores.py": NAN_SCORE, "conf/score/partial.yaml": "partial: {_target_: scores.Mine}"})
    output = run_main(*write_component("environment", CART), *COMMON, "score=partial")
    assert re.search(r"WARNING.*true_state +100\n", output, re.DOTALL)


def test_returns_are_paired_and_reported_apart_from_a_stored_courtyard_run(run_main, write_component, root, tmp_path):
    environment = write_component("environment", CART)
    run_main(*environment, *COMMON, "hydra.run.dir=runs/exact")
    run_main(*environment, *COMMON, "assumed.gain=-1", "hydra.run.dir=runs/wrong")
    text = combine_runs([root / "tests/data/run_v1", tmp_path / "runs"], tmp_path)
    assert "All 1 finished runs, in %" in text and "All 2 finished runs, with" in text
    assert "Paired difference in return" in text and (tmp_path / "combined_return.png").exists()
    (row,) = pd.read_csv("combined_comparisons.csv").itertuples()
    returns = (load_runs(f"runs/{name}", table="outcomes")["return"].to_numpy(float) for name in ("wrong", "exact"))
    assert row.p_value == pytest.approx(stats.ttest_rel(*returns).pvalue) and np.sign(row.high) == -1
