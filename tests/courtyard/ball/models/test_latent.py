import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import courtyard as cy
from courtyard.ball.models.latent_loss import create_dataset
from courtyard.ball.models.latent_network import MIN_PROCESS_VARIANCE, POSITION_SCALE, LatentNetwork

LEARNER = cy.Latent(latent_size=3, transition_hidden=2, decoder_hidden=2, steps=5)
EXPERIMENT = cy.Experiment(launches=6, k=4, seed=11)
WRONG_WORLD = cy.World(friction=1.5, restitution=0.2)


@pytest.fixture(scope="module")
def trials():
    return cy.collect_trials(8, EXPERIMENT)


@pytest.fixture(scope="module")
def model(trials):
    return cy.learn(LEARNER, trials)


def test_training_ignores_true_states_and_assumed_constants(trials, model):
    scrambled = trials._replace(states=trials.states[::-1])
    assert eqx.tree_equal(cy.learn(LEARNER, scrambled, WRONG_WORLD).params, model.params)
    assert eqx.tree_equal(cy.learn(LEARNER, trials._replace(states=None)).params, model.params)
    assert not eqx.tree_equal(cy.learn(LEARNER, trials._replace(nudges=trials.nudges * 0.98)).params, model.params)


def test_decisions_ignore_assumed_constants(model):
    expected = cy.evaluate(cy.Agent(cy.learned, model), EXPERIMENT).outcomes
    actual = cy.evaluate(cy.Agent(cy.learned, model, assumed=WRONG_WORLD), EXPERIMENT).outcomes
    for field in ("nudge_x", "nudge_y", "imagined_miss", "claimed"):
        assert np.isfinite(expected[field]).all()
        np.testing.assert_array_equal(actual[field], expected[field])


def test_second_fit_compiles_nothing(model, forbid_compilation):
    other_trials = cy.collect_trials(8, EXPERIMENT, seed=1)
    learner = cy.Latent(3, 2, 2, steps=5, learning_rate=0.02, sparsity=0.5)
    with forbid_compilation():
        assert not eqx.tree_equal(cy.learn(learner, other_trials, seed=1).params, model.params)


def test_checkpoint_round_trip(model, tmp_path):
    cy.save_checkpoint(tmp_path / "latent.npz", model)
    assert eqx.tree_equal(cy.load_checkpoint(tmp_path / "latent.npz").model(LEARNER).params, model.params)


def test_other_estimators_are_refused(model):
    with pytest.raises(cy.InputError, match="estimator must be learned"):
        cy.evaluate(cy.Agent(cy.kalman, model), EXPERIMENT)


def test_filter_matches_textbook_kalman_filter_while_networks_are_linear():
    network = jax.jit(lambda key: LatentNetwork(3, 2, 2, key))(jax.random.key(0))  # its ReLU layers start at zero
    action, position, sigma = np.array([0.3, -0.2]), np.array([4.5, 2.0]), 0.1

    @jax.jit
    def filter_step(position, visible):
        return network.correct(network.predict(network.get_prior(), action), cy.Readings(position, visible), sigma)

    transition, observation = np.eye(3) + 0.1 * np.asarray(network.drift), POSITION_SCALE * np.eye(2, 3)
    mean = np.asarray(network.action_gain) @ action
    covariance = 0.09 * transition @ transition.T + (np.exp(-14) + MIN_PROCESS_VARIANCE) * np.eye(3)
    innovation = position - [4, 2.5] - observation @ mean
    reading_covariance = observation @ covariance @ observation.T + (sigma**2 + 1.0001) * np.eye(2)
    gain = covariance @ observation.T @ np.linalg.inv(reading_covariance)

    belief, loss = filter_step(position, True)
    np.testing.assert_allclose(belief.mean, mean + gain @ innovation, atol=1e-5)
    np.testing.assert_allclose(belief.covariance, (np.eye(3) - gain @ observation) @ covariance, atol=1e-5)
    log_density = stats.multivariate_t(shape=reading_covariance, df=4).logpdf(innovation)
    assert loss == pytest.approx(-log_density - np.log(2 * np.pi), abs=1e-4)

    belief, loss = filter_step(np.full(2, np.nan), False)
    np.testing.assert_allclose(belief.mean, mean, atol=1e-6)
    np.testing.assert_allclose(belief.covariance, covariance, atol=1e-6)
    assert loss == 0


def test_dataset_masks_hidden_readings_and_steps_after_the_end():
    readings = jnp.array([[[1, 1], [np.nan, np.nan], [3, 3], [3, 3]]])
    trials = cy.Trials(readings=readings, actions=jnp.zeros((1, 3, 2)), valid=jnp.array([[True, True, False]]))
    dataset = create_dataset(trials, cy.ControlTask(max_steps=3))
    assert dataset.readings.visible.tolist() == [[True, False, True, False]]
    assert dataset.readings.positions[0, :, 0].tolist() == [1, 0, 3, 0]


@pytest.mark.parametrize("option", [{"latent_size": 1}, {"decoder_hidden": 0}, {"sparsity": -1}, {"steps": 0}])
def test_invalid_option_is_named(option):
    with pytest.raises(cy.ArgumentError, match=next(iter(option))):
        cy.Latent(**option)


@pytest.mark.training
def test_latent_and_imagination_agents_win_from_300_trials():
    experiment = cy.Experiment(launches=500, k=[256], seed=7)
    trials = cy.collect_trials(300, experiment, seed=100)
    agent = cy.Agent(cy.learned, cy.learn(cy.Latent(), trials, seed=100), cy.evolution, cy.Cautious(1.0, samples=2))
    curve = cy.evaluate(agent, experiment).curve
    assert 0.88 <= curve.success[0] <= 0.98  # above the ceiling, the truth would have leaked
    assert curve.claimed[0] == pytest.approx(curve.success[0], abs=0.06)
    assert 0.88 <= curve.coverage[0] <= 0.99

    policy = cy.learn_policy(cy.Imagination(), agent, experiment, 300, seed=100, trials=trials)
    assert 0.88 <= cy.evaluate(cy.Agent(cy.learned, agent.model, policy), experiment).curve.success[0] <= 0.98


@pytest.mark.training
def test_latent_and_imagination_agents_dock():
    experiment = cy.Experiment(launches=100, k=50, seed=7, task=cy.DOCK)
    trials = cy.collect_trials(300, experiment, seed=100)
    model = cy.learn(cy.Latent(), trials, task=cy.DOCK, seed=100)
    agent = cy.Agent(cy.learned, model, cy.BEST_MPC.planner, cy.BEST_MPC.score, mpc=cy.BEST_MPC.mpc)
    assert cy.evaluate(agent, experiment).curve.success[0] >= 0.9

    policy = cy.learn_policy(cy.Imagination(), agent, experiment, 300, seed=100, trials=trials)
    assert cy.evaluate(cy.Agent(cy.learned, model, policy), experiment).curve.success[0] >= 0.9


@pytest.mark.training
def test_second_training_learns_bounces_in_wind():
    experiment = cy.Experiment(launches=300, k=[256], seed=7, world=cy.World(wind=(-0.2, 0)))
    model = cy.learn(cy.Latent(), cy.collect_trials(1000, experiment, seed=101), seed=101)
    agent = cy.Agent(cy.learned, model, cy.evolution, cy.Cautious(1.0, samples=2))
    assert cy.evaluate(agent, experiment).curve.success[0] >= 0.6  # the first training alone wins under 50 %
