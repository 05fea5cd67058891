from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


class ConstantPolicy(eqx.Module):
    def select_action(self, belief, known, key):
        return jnp.full((2, 2), 0.1)


AGENT = cy.Agent(cy.ParticleFilter(), None, ConstantPolicy())


@pytest.mark.parametrize(("process_sigma", "sensor_sigma"), [(0.02, 0.05), (0.0, 0.05), (0.2, 0.01), (0.1, 1.0)])
def test_the_filter_is_calibrated_in_a_linear_gaussian_environment(process_sigma, sensor_sigma, grid_experiment):
    environment = replace(grid_experiment.environment, process_sigma=process_sigma, sensor_sigma=sensor_sigma)
    curve = cy.evaluate(AGENT, replace(grid_experiment, launches=400, environment=environment)).curve
    assert 0.88 <= curve.coverage[0] <= 0.99


def test_the_belief_agrees_with_the_kalman_filter(grid_experiment):
    scene, mean, variance = cy.play_episode(AGENT, grid_experiment), np.zeros((2, 2)), 0.3**2
    for index, reading in enumerate(np.stack([scene.readings["top"], scene.readings["bottom"]], axis=1)):
        gain = variance / (variance + 0.05**2)
        mean, variance = mean + gain * (reading - mean), (1 - gain) * variance
        np.testing.assert_allclose(scene.belief_means.levels[index], mean, atol=0.5 * variance**0.5)
        np.testing.assert_allclose(scene.belief_samples.levels[index].std(axis=0), variance**0.5, rtol=0.3)
        assert (scene.belief_samples.step_count[index] == index).all()
        mean, variance = 0.9 * mean + 0.1, 0.81 * variance + 0.02**2


def test_the_default_agent_filters_and_plans(grid_agent, grid_experiment, idle_return):
    assert cy.evaluate(cy.Agent(mpc=grid_agent.mpc), grid_experiment).curve.mean_return[0] > idle_return / 8
