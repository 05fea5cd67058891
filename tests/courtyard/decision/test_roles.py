import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


class CallableDynamics(eqx.Module):
    def __call__(self, x):
        return x

    def sample_next(self, state, action, known, key):
        return cy.step(self(state), known.world, action)


class PlainEnsemble:
    ensemble_size = 3

    def sample_next(self, state, action, known, key):
        return cy.step(state, known.world, action)


class ModuleEnsemble(eqx.Module):
    frictions: jax.Array
    ensemble_size = 2

    def sample_next(self, state, action, known, key):
        return cy.step(state, cy.World(self.frictions), action)


@pytest.mark.parametrize("model", [CallableDynamics(), ModuleEnsemble(jnp.full(2, 0.35))], ids=type)
def test_a_one_step_model_decides_as_the_simulator(model, small_experiment):
    actual, expected = (cy.evaluate(cy.Agent(cy.true_state, each), small_experiment) for each in (model, cy.simulator))
    np.testing.assert_array_equal(actual.outcomes["nudge_x"], expected.outcomes["nudge_x"])


def test_an_ensemble_whose_members_cannot_be_indexed_is_refused(small_experiment):
    with pytest.raises(cy.InputError, match="PlainEnsemble has ensemble_size=3, but .*pytree"):
        cy.evaluate(cy.Agent(cy.true_state, PlainEnsemble()), small_experiment)


def test_the_smallest_control_problem_runs():
    curve = cy.evaluate(cy.Agent(mpc=cy.MPC(1)), cy.Experiment(1, 1, task=cy.ControlTask(max_steps=1))).curve
    assert curve.success[0] == 0 and curve.model_steps[0] == 1 and np.isfinite(curve.real_miss[0])
