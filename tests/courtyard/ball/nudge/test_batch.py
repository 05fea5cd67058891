from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard._internal import backend


def test_the_core_under_jit_and_vmap_over_sigma_matches_evaluate(small_experiment):
    sigmas = [0.0, 0.05, 0.1]
    batch = jax.jit(jax.vmap(lambda sigma: cy.evaluate_batch(cy.Agent(), small_experiment, sigma)))(jnp.array(sigmas))
    for index, sigma in enumerate(sigmas):
        curve, outcomes = cy.evaluate(cy.Agent(), small_experiment, sigma)
        for name in ("success", "claimed", "imagined_miss", "real_miss"):
            np.testing.assert_allclose(getattr(batch, name)[index], getattr(curve, name), atol=1e-3, err_msg=name)
        np.testing.assert_array_equal(batch.outcomes["success"][index], outcomes["success"])


class ScaledModel(eqx.Module):
    gain: jax.Array

    def __call__(self, state, nudge, known, key):
        return state[:2] + self.gain * (state[2:] + nudge)


def test_the_core_maps_over_friction_and_weights(small_experiment):
    def create_arguments(friction, gain):
        return cy.Agent(cy.true_state, ScaledModel(gain)), replace(small_experiment, world=cy.World(friction))

    frictions, gains = jnp.array([0.35, 0.7]), jnp.array([2.7, 1.4])
    actual = jax.jit(jax.vmap(lambda *numbers: cy.evaluate_batch(*create_arguments(*numbers)).real_miss))(
        frictions, gains
    )
    expected = [
        cy.evaluate(*create_arguments(*numbers)).curve.real_miss for numbers in zip(frictions, gains, strict=True)
    ]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_the_core_refuses_a_derivative(small_experiment):
    def compute_miss(friction):
        return cy.evaluate_batch(
            cy.Agent(cy.true_state), replace(small_experiment, world=cy.World(friction))
        ).real_miss[-1]

    with pytest.raises(cy.InputError, match="no derivative"):
        jax.eval_shape(jax.grad(compute_miss), 0.35)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize(
    ("model", "world"), [(cy.simulator, cy.World()), (cy.closed_form, cy.World()), (cy.simulator, cy.MAZE_WORLD)]
)
def test_the_core_lowers_for_accelerators(platform, model, world, monkeypatch):
    monkeypatch.setattr(backend, "CPU", backend.GPU if platform == "cuda" else backend.TPU)
    evaluate = jax.jit(
        lambda sigma: cy.evaluate_batch(cy.Agent(model=model), cy.Experiment(world=world), sigma).success
    )
    text = jax.export.export(evaluate, platforms=[platform])(0.1).mlir_module()
    assert "stablehlo.while" in text and "callback" not in text
