import equinox as eqx
import jax
import numpy as np
import pytest

import courtyard as cy
from courtyard.policies.ppo_update import Hyperparameters, estimate_advantages
from courtyard.training.experience import Experience

EXPERIMENT = cy.Experiment(launches=500, k=1, seed=7)
AGENT = cy.Agent(cy.raw_readings, None)


@pytest.fixture(scope="module")
def policy():
    return cy.learn_policy(cy.PPO(), AGENT, EXPERIMENT, 1000, seed=100)


def measure_success(policy, experiment):
    return cy.evaluate(cy.Agent(cy.raw_readings, None, policy), experiment).curve.success[0]


def test_ppo_wins_most_launches_from_1000_trials(policy):
    assert measure_success(policy, EXPERIMENT) >= 0.75


def test_second_training_compiles_nothing(policy, forbid_compilation):
    with forbid_compilation():
        other = cy.learn_policy(cy.PPO(), AGENT, EXPERIMENT, 1000, seed=101)
    assert not eqx.tree_equal(other.params, policy.params)


def test_checkpoint_round_trip(policy, tmp_path):
    cy.save_checkpoint(tmp_path / "ppo.npz", policy)
    assert eqx.tree_equal(cy.load_checkpoint(tmp_path / "ppo.npz").model(cy.PPO()).params, policy.params)


def test_advantages_follow_the_definition_and_stop_at_the_end_of_an_episode():
    valid, discount, gae_lambda = np.array([[1, 1, 1], [1, 1, 0]], bool), 0.9, 0.5
    rewards, predictions = np.array([[-3, -2, -1], [-4, -1, 0.0]]), np.array([[0.5, -1, 2], [1, 0.2, 9]])
    options = Hyperparameters(1, 1, 1, 1, 1, 1, discount, gae_lambda)
    experience = Experience(None, None, rewards, valid, np.zeros(2, bool), None)
    advantages, targets = jax.jit(estimate_advantages)(predictions, np.ones(2), experience, options)

    def sum_discounted(rows, factor):
        return np.array([[row[step:] @ factor ** np.arange(3 - step) for step in range(3)] for row in rows])

    returns = sum_discounted(rewards, discount)[valid]
    values = valid * (returns.mean() + returns.std() * predictions)
    errors = rewards + discount * np.append(values[:, 1:], [[0], [0]], axis=1) - values
    expected = sum_discounted(errors, discount * gae_lambda)[valid]
    np.testing.assert_allclose(advantages[valid], (expected - expected.mean()) / expected.std(), atol=1e-4)
    np.testing.assert_allclose(targets[valid], (expected + values[valid] - returns.mean()) / returns.std(), atol=1e-4)


def test_the_value_target_bootstraps_at_the_time_limit():
    """A constant reward of -1 is worth -20 at a discount of 0.95, unless the episode terminates."""
    rewards, valid, truncated = -np.ones((2, 3)), np.ones((2, 3), bool), np.array([True, False])
    values = np.array([[-20, -20, -20], [-2.8525, -1.95, -1]])
    predictions = (values - values.mean()) / values.std()  # the critic's outputs are standardised
    experience, options = Experience(None, None, rewards, valid, truncated, None), Hyperparameters(*[1] * 6, 0.95, 0.9)
    _, targets = jax.jit(estimate_advantages)(predictions, np.full(2, predictions[0, 0]), experience, options)
    np.testing.assert_allclose(values.mean() + values.std() * targets, values, atol=1e-3)


@pytest.mark.parametrize("option", [{"batch_size": 1}, {"clip": 0}, {"discount": 1.5}, {"final_noise": 0}])
def test_invalid_option_is_named(option):
    with pytest.raises(cy.ArgumentError, match=next(iter(option))):
        cy.PPO(**option)


@pytest.mark.training
def test_ppo_wins_86_percent_from_100000_trials():
    assert 0.86 <= measure_success(cy.learn_policy(cy.PPO(), AGENT, EXPERIMENT, 100_000, seed=100), EXPERIMENT) <= 0.98


@pytest.mark.training
def test_ppo_docks():
    experiment = cy.Experiment(launches=100, k=1, seed=7, task=cy.DOCK)
    assert measure_success(cy.learn_policy(cy.PPO(), AGENT, experiment, 1000, seed=100), experiment) >= 0.9
