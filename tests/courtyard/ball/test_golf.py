"""Golf is a schedule of decisions, and tells a right model from a wrong one."""

from dataclasses import replace

import numpy as np
import pytest

import courtyard as cy

EXPERIMENT = cy.Experiment(200, 2048, 7, cy.MAZE_WORLD, cy.GOLF)
AGENT = cy.Agent(cy.true_state, planner=cy.MPPI(512, 4, 0.1), mpc=cy.MPC(3, True, None, 0.4, 1.0))


def test_actions_follow_the_schedule_and_only_the_ending_is_rewarded():
    task = cy.GolfTask(strokes=2, interval=3)
    trials = cy.collect_trials(5, cy.Experiment(task=task))
    assert np.array_equal(np.abs(trials.actions).sum(axis=2) > 0, np.tile([True, False, False], (5, 2)))
    assert not trials.rewards[:, :-1].any() and np.array_equal(trials.terminated.argmax(axis=1), [5] * 5)
    assert np.allclose(trials.rewards[:, -1], -task.miss(trials.states[:, -1]))


@pytest.mark.slow
def test_only_the_exact_model_wins():
    exact = cy.evaluate(replace(AGENT, assumed=cy.MAZE_WORLD), EXPERIMENT).curve
    assert exact.success[0] >= 0.97 and exact.imagined_miss[0] == pytest.approx(exact.real_miss[0], abs=0.01)
    for friction in (0.2, 0.7):
        agent = replace(AGENT, assumed=cy.MAZE_WORLD._replace(friction=friction))
        assert cy.evaluate(agent, EXPERIMENT).curve.success[0] <= 0.25


@pytest.mark.slow
def test_feedback_solves_docking_but_not_golf():
    assert cy.evaluate_control_baselines(EXPERIMENT)["feedback"].curve.success[0] <= 0.05
    docking = cy.Experiment(60, 1, 7, task=cy.DOCK)
    assert cy.evaluate_control_baselines(docking)["feedback"].curve.success[0] == 1


@pytest.mark.parametrize("name", ["strokes", "interval"])
def test_an_empty_schedule_is_refused(name):
    with pytest.raises(cy.InputError, match=name):
        cy.GolfTask(**{name: 0})
