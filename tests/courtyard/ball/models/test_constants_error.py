from dataclasses import replace

import numpy as np
import pytest

import courtyard as cy

EXPERIMENTS = {
    "dock": cy.Experiment(96, 25, 7, task=cy.DOCK),
    "maze": cy.Experiment(96, 25, 7, cy.MAZE_WORLD, cy.MAZE),
}


def evaluate_fitted_physics(experiment, seed):
    model = cy.learn(
        cy.FittedPhysics(), cy.collect_trials(5, experiment, seed=seed), experiment.world, experiment.task, seed=seed
    )
    return cy.evaluate(replace(cy.BEST_MPC, estimator=cy.ParticleFilter(), model=model), experiment).curve


@pytest.mark.training
@pytest.mark.parametrize("task", EXPERIMENTS)
def test_the_belief_covers_the_truth_under_fitted_constants(task):
    curves = [evaluate_fitted_physics(EXPERIMENTS[task], seed) for seed in range(3)]
    coverage, success = (np.concatenate([getattr(curve, name) for curve in curves]) for name in ("coverage", "success"))
    assert ((coverage >= 0.88) & (coverage <= 0.99)).all() and (success >= 0.97).all(), (coverage, success)
