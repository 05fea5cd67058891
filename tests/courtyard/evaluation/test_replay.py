from dataclasses import replace

import numpy as np

import courtyard as cy

DOCK = cy.Experiment(24, 25, 7, task=cy.DOCK)


def test_the_misses_of_a_plan_end_where_it_docks():
    curve = cy.evaluate(cy.BEST_MPC, DOCK).curve
    assert curve.success[0] == 1 and curve.real_miss[0] < 1
    np.testing.assert_allclose(curve.imagined_miss, curve.real_miss, atol=1e-3)


def test_the_plans_of_a_scene_end_where_they_dock():
    scene = cy.play_episode(cy.BEST_MPC, replace(DOCK, launches=4), 0.1, 3)
    assert scene.success and cy.DOCK.is_docked(scene.states[-1])
    for paths in (scene.plans, scene.replays):
        np.testing.assert_allclose(paths[-1], np.broadcast_to(scene.states[-1, :2], (36, 2)), atol=1e-4)
        assert cy.DOCK.wins(paths[-4:, -1]).all()
