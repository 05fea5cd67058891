import chex
import equinox as eqx
import pytest

import courtyard as cy


@pytest.mark.slow
@pytest.mark.parametrize("learner", [cy.EndingNet, cy.StepNet, cy.FittedPhysics, cy.Ensemble])
def test_the_assumed_constants_change_no_trained_model_and_it_is_saved_whole(learner, tmp_path):
    learner, trials = learner(steps=300), cy.collect_trials(5, cy.Experiment())
    models = [cy.learn(learner, trials, assumed) for assumed in (cy.World(), cy.World(2.0, 0.1, wind=(1.0, 1.0)))]
    cy.save_checkpoint(tmp_path / "model.npz", models[0])
    models.append(cy.load_checkpoint(tmp_path / "model.npz").model(learner))
    chex.assert_trees_all_equal(*(eqx.filter(model.params, eqx.is_array) for model in models))
