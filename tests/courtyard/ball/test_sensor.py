from dataclasses import replace

import equinox as eqx
import numpy as np
import pytest

import courtyard as cy

AGENT = replace(cy.BEST_MPC, estimator=cy.ParticleFilter())


class VelocitySensor(eqx.Module):
    def observe(self, state, known, key):
        return state[2:]


@pytest.mark.parametrize("launch_count", [24, pytest.param(1000, marks=pytest.mark.training)])
def test_a_range_and_bearing_sensor_docks_in_the_maze(launch_count, range_bearing_sensor):
    experiment = cy.Experiment(launch_count, 25, 7, cy.MAZE_WORLD, cy.MAZE, sensor=range_bearing_sensor)
    curve = cy.evaluate(AGENT, experiment).curve
    assert curve.success[0] >= 0.95 and 0.88 <= curve.coverage[0] <= 0.99


def test_the_default_agent_nudges_with_a_range_and_bearing_sensor(range_bearing_sensor):
    curve = cy.evaluate(cy.Agent(), cy.Experiment(96, [256], 7, sensor=range_bearing_sensor)).curve
    assert curve.success[0] >= 0.7 and 0.88 <= curve.coverage[0] <= 0.99


@pytest.mark.parametrize("task", [cy.Task(), cy.ControlTask(max_steps=6)], ids=["nudge", "dock"])
def test_trials_hold_the_sensors_readings(task, range_bearing_sensor, tmp_path):
    experiment = cy.Experiment(task=task, sensor=range_bearing_sensor)
    trials = cy.collect_trials(100, experiment)
    errors = trials.readings["range"] - np.linalg.norm(trials.states[..., :2] + 0.5, axis=-1)
    assert errors.std() == pytest.approx(0.1, rel=0.1) and abs(np.mean(errors[:, 1:] * errors[:, :-1])) < 0.002
    cy.save_trials(tmp_path / "trials.npz", trials)
    np.testing.assert_equal(tuple(cy.load_trials(tmp_path / "trials.npz", experiment)), tuple(trials))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (cy.kalman, "kalman needs readings of the position, which .* VelocitySensor does not give"),
        (cy.noisy_position, "noisy_position .*need sensor=position, not .*VelocitySensor"),
        (cy.ParticleFilter(), "log_likelihood, which .* VelocitySensor lacks"),
    ],
)
def test_an_estimator_that_cannot_read_the_sensor_is_refused(estimator, message):
    with pytest.raises(cy.InputError, match=message):
        cy.evaluate(cy.Agent(estimator), cy.Experiment(sensor=VelocitySensor()))
