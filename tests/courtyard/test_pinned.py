"""Per-launch outcomes and checkpoints that release 0.1.0 stored in `data/pinned`.

Run this file to write them again, only when a change of results is intended.
"""

from pathlib import Path

import numpy as np
import pytest

import courtyard as cy

DIRECTORY = Path(__file__).parents[1] / "data" / "pinned"
WORLDS = {
    "plain": cy.World(),
    "windy": cy.World(wind=(-0.2, 0.05)),
    "jolting": cy.World(jolt=0.02),
    "posted": cy.World(posts=((1.4, 3, 0.2), (4, 2, 0.25), (4, 2.45, 0.25), (5.5, 3.5, 0.3))),
}
LEARNERS = {"ending_net": cy.EndingNet(steps=1000), "step_net": cy.StepNet(), "fitted_physics": cy.FittedPhysics()}
TRIAL_COUNTS = {"ending_net": 100, "step_net": 10, "fitted_physics": 5}
ESTIMATORS = ("true_state", "noisy_position", "noisy_velocity", "two_readings", "line_fit", "friction_fit", "kalman")
AGENTS = {
    **{name: cy.Agent(getattr(cy, name)) for name in ESTIMATORS},
    "particle": cy.Agent(cy.Particle()),
    "closed_form": cy.Agent(model=cy.closed_form),
    "evolution": cy.Agent(planner=cy.evolution),
    "cem": cy.Agent(planner=cy.CEM()),
    "mppi": cy.Agent(planner=cy.MPPI()),
    "gradient": cy.Agent(planner=cy.Gradient()),
    "chance": cy.Agent(score=cy.Chance()),
    "cautious": cy.Agent(score=cy.Cautious()),
}
CASES = [
    (world, name) for world in WORLDS for name in (*AGENTS, *LEARNERS) if name != "closed_form" or world == "plain"
]


def evaluate_case(world, name):
    agent = AGENTS.get(name) or cy.Agent(model=cy.load_checkpoint(DIRECTORY / f"{name}.npz").model(LEARNERS[name]))
    k = 8 if name == "gradient" else 48  # one start: among several converged ones, rounding would pick the cheapest
    return cy.evaluate(agent, cy.Experiment(24, k, 11, WORLDS[world]), 0.05).outcomes


def mark_case(world, name):
    is_quick = world == "plain" or name in ("true_state", "particle")
    return pytest.param(world, name, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("world", "name"), [mark_case(*case) for case in CASES])
def test_outcomes_match_the_release(world, name):
    actual, expected = evaluate_case(world, name), np.load(DIRECTORY / "outcomes.npz")[f"{world}-{name}"]
    np.testing.assert_array_equal(actual["covered"], expected["covered"])
    np.testing.assert_array_equal(actual["success"], expected["success"])
    for field in ("nudge_x", "nudge_y", "claimed", "imagined_miss", "real_miss"):
        # A bounce off a post amplifies rounding, and one of the 64 endings behind a claim may cross the goal's edge.
        np.testing.assert_allclose(actual[field], expected[field], atol=0.02, err_msg=field)
        assert np.median(np.abs(actual[field] - expected[field])) < 1e-4, field


if __name__ == "__main__":
    for name, learner in LEARNERS.items():
        trials = cy.collect_trials(TRIAL_COUNTS[name], cy.Experiment())
        cy.save_checkpoint(DIRECTORY / f"{name}.npz", cy.learn(learner, trials))
    np.savez_compressed(DIRECTORY / "outcomes.npz", **{"-".join(case): evaluate_case(*case) for case in CASES})
