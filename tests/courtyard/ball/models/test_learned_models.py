from dataclasses import replace

import numpy as np
import pytest

import courtyard as cy

pytestmark = pytest.mark.slow
EXPERIMENT = cy.Experiment(1000, [512], 7)


@pytest.mark.training
@pytest.mark.parametrize(("learner", "count", "minimum"), [(cy.EndingNet(), 100, 0.92), (cy.StepNet(), 30, 0.99)])
def test_networks_win_from_the_true_state(learner, count, minimum):
    model = cy.learn(learner, cy.collect_trials(count, EXPERIMENT))
    assert cy.evaluate(cy.Agent(cy.true_state, model), EXPERIMENT).curve.success[-1] >= minimum


def test_physics_is_fitted_from_readings_and_reaches_the_estimator():
    world = cy.World(0.2, 0.7, wind=(0.1, -0.05))
    model = cy.learn(cy.FittedPhysics(), cy.collect_trials(5, cy.Experiment(world=world))._replace(states=None))
    fitted = cy.Agent(model=model, assumed=cy.World()).bind(cy.Known(world, cy.Task(), 0.1)).known.world
    np.testing.assert_allclose([fitted.friction, *fitted.wind], [0.2, 0.1, -0.05], atol=0.01)
    np.testing.assert_allclose(fitted.restitution, 0.7, atol=0.04)


def test_the_belief_carries_the_uncertainty_of_fitted_physics():
    experiment = cy.Experiment(500, [256], 7)
    models = [cy.learn(cy.FittedPhysics(), cy.collect_trials(5, experiment, seed=seed)) for seed in (10, 11, 12)]
    curves = [cy.evaluate(replace(cy.BEST, model=model), experiment).curve for model in models]
    assert np.mean([curve.success[-1] for curve in curves]) >= 0.93
    assert 0.88 <= np.mean([curve.coverage[-1] for curve in curves]) <= 0.99
