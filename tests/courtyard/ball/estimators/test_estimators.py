from dataclasses import replace

import jax
import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

import courtyard as cy

ESTIMATORS = {
    **{name: getattr(cy, name) for name in ("true_state", "noisy_position", "noisy_velocity", "two_readings")},
    **{name: getattr(cy, name) for name in ("line_fit", "friction_fit", "kalman")},
    "particle": cy.Particle(),
    "particle_filter": cy.ParticleFilter(),
}


@pytest.fixture
def estimate(draw_chunk, small_experiment):
    def run(estimator, sigma, world=None):
        experiment = replace(small_experiment, world=world or cy.World())
        chunk, agent = draw_chunk(experiment), cy.Agent(estimator).bind(experiment.create_problem(sigma))
        return jax.device_get(experiment.evaluator.decide(chunk, agent)[0]), chunk.batch.launches

    return run


@pytest.mark.parametrize("sigma", [0.003, 0.1])
def test_kalman_agrees_with_filterpy(sigma, estimate):
    belief, launches = estimate(cy.kalman, sigma)
    damping = np.exp(-0.035)
    for index in range(10):
        reference = KalmanFilter(4, 2)
        reference.x, reference.P = np.array([0.5, 2.5, 2.46, 0]), np.diag([0.05, 0.87, 0.29, 0.43]) ** 2
        reference.F = np.kron([[1, (1 - damping) / 0.35], [0, damping]], np.eye(2))
        reference.H, reference.R, reference.Q = np.eye(2, 4), sigma**2 * np.eye(2), np.zeros((4, 4))
        readings = jax.vmap(cy.Known(cy.World(), cy.Task(), sigma).observe)(launches.path[index], launches.noise[index])
        for step, (position, visible) in enumerate(zip(*jax.device_get(readings), strict=True)):
            if step:
                reference.predict()
            reference.update(position if visible else None)
        np.testing.assert_allclose(belief.mean[index], reference.x, atol=2e-5)
        np.testing.assert_allclose(belief.samples[index].std(axis=0), np.sqrt(np.diag(reference.P)), rtol=0.1)


@pytest.mark.parametrize("name", ["friction_fit", "kalman", "particle", "particle_filter"])
@pytest.mark.parametrize("wind", [None, (-0.2, 0.01)])
def test_exact_readings_give_the_true_state(name, wind, estimate):
    belief, launches = estimate(ESTIMATORS[name], 0.0, cy.World(wind=wind))
    np.testing.assert_allclose(belief.mean, launches.state, atol=1e-3)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_extreme_settings_give_finite_beliefs(name, estimate):
    one_reading, no_reading = cy.World(curtain=(0.55, 8)), cy.World(curtain=(0, 8))
    for world in (one_reading, no_reading, cy.World(0.0), cy.World(1000.0)):
        for sigma in (0.0, 0.1, 100.0):
            belief, _ = estimate(ESTIMATORS[name], sigma, world)
            assert np.isfinite(belief.mean).all() and np.isfinite(belief.samples).all(), (world, sigma)


@pytest.mark.parametrize(("name", "share"), [("particle", 0.995), ("particle_filter", 0.97)])
def test_particles_take_not_seen_as_evidence(name, share, estimate):
    (belief, launches), (ignorant, _) = estimate(ESTIMATORS[name], 1.0), estimate(cy.kalman, 1.0)
    hidden = np.abs(launches.state[:, 0] - 3) < 0.4
    assert (
        (np.abs(belief.samples[hidden, :, 0] - 3) < 0.43).mean()
        > share
        > (np.abs(ignorant.samples[hidden, :, 0] - 3) < 0.43).mean()
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["particle", "particle_filter"])
def test_particles_follow_a_bounce_off_a_post(name):
    experiment = cy.Experiment(100, [1], 7, cy.World(posts=[[1.4, 3, 0.2], [2, 2, 0.25]]))
    errors = [
        cy.evaluate(cy.Agent(each), experiment, 0.02).outcomes["velocity_error"]
        for each in (ESTIMATORS[name], cy.kalman)
    ]
    assert (errors[0] > 0.3).mean() < 0.08 and (errors[1] > 0.3).mean() > 0.25


@pytest.mark.slow
def test_particle_keeps_state_errors_small_after_a_bounce_off_a_post():
    experiment = cy.Experiment(60, [1], 7, cy.World(posts=[[1.4, 3, 0.2], [2, 2, 0.25]]))
    particle, kalman = (cy.evaluate(cy.Agent(each), experiment, 0.02).outcomes for each in (cy.Particle(), cy.kalman))
    # These norms bound the error of each coordinate of the state.
    errors = [np.maximum(outcomes["position_error"], outcomes["velocity_error"]) for outcomes in (particle, kalman)]
    assert (errors[0] > 0.2).mean() < 0.05 and (errors[1] > 0.2).mean() > 0.25


@pytest.mark.parametrize("jolt", [None, pytest.param(0.03, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["particle", "particle_filter"])
def test_particles_are_calibrated(name, jolt):
    curve = cy.evaluate(cy.Agent(ESTIMATORS[name]), cy.Experiment(1000, [128, 512], 7, cy.World(jolt=jolt))).curve
    assert abs(curve.coverage[-1] - 0.95) < 0.025 and abs(curve.claimed[-1] - curve.success[-1]) < 0.045


LATE_NUDGE = cy.Experiment(200, [256], 1, cy.World(0, 1), cy.Task(nudge_step=400))


def test_particle_refuses_a_path_with_too_many_bounces():
    with pytest.raises(cy.InputError, match="120 m before the nudge.*limit of 30 m.*particle_filter"):
        cy.evaluate(cy.Agent(cy.Particle()), LATE_NUDGE)


@pytest.mark.slow
def test_the_particle_filter_survives_a_long_run_without_jolts():
    curve = cy.evaluate(cy.Agent(cy.ParticleFilter()), LATE_NUDGE).curve
    assert abs(curve.claimed[-1] - curve.success[-1]) < 0.05 and curve.position_error[-1] < 0.05


@pytest.mark.parametrize(
    ("name", "sigma", "expected"),
    [
        ("true_state", 0.1, (96.6, 100)),
        ("two_readings", 0.01, (52.2, 58.4)),
        ("two_readings", 0.1, (3.4, 3.4)),
        ("line_fit", 0.1, (15.2, 14.6)),
        ("friction_fit", 0.1, (70.0, 80.2)),
        ("kalman", 0.1, (77.7, 88.5)),
        ("kalman", 0.2, (51.1, 57.2)),
        ("particle", 0.1, (82.6, 93.0)),
    ],
)
def test_success_matches_the_population_figures(name, sigma, expected):
    curve = cy.evaluate(cy.Agent(ESTIMATORS[name]), cy.Experiment(20_000, [128, 512], 7), sigma).curve
    np.testing.assert_allclose(100 * curve.success, expected, atol=1.2)
