import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


@jax.jit
def predict_with_both(states, world):
    known, key = cy.Known(world, cy.Task(), 0.0), jax.random.key(0)
    models = cy.simulator, cy.closed_form
    return [jax.vmap(lambda state, model=model: model(state, jnp.zeros(2), known, key))(states) for model in models]


@pytest.mark.parametrize("friction", [0.0, 1e-6, 0.01, 0.35, 5.0, 60.0, 1000.0])
@pytest.mark.parametrize("restitution", [0.0, 0.5, 0.9, 1.0])
def test_closed_form_agrees_with_the_scan(friction, restitution):
    for speed, offset in ((3, 0), (30, 0), (3, 12), (400, 0)):
        states = np.random.default_rng(0).uniform([0.1, 0.1, -speed, -speed], [7.9, 4.9, speed, speed], (1000, 4))
        states[:, :2] += offset * np.random.default_rng(1).normal(size=(1000, 2))
        stepped, jumped = predict_with_both(states.astype(np.float32), cy.World(friction, restitution))
        # Rounding grows with the distance rolled, and sometimes moves a contact by one sub-step.
        errors = np.abs(stepped - jumped).max(axis=1)
        assert np.quantile(errors, 0.98) < 1e-4 * speed, (speed, offset)
        # That changes the ending by the part of one sub-step's travel that the bounce takes away.
        assert errors.max() < (2e-4 + 0.02 * (1 - restitution)) * speed, (speed, offset)


def test_closed_form_refuses_other_worlds():
    with pytest.raises(cy.InputError, match="model=simulator"):
        cy.evaluate(cy.Agent(cy.true_state, cy.closed_form), cy.Experiment(world=cy.World(wind=(0.1, 0))))
