import equinox as eqx
import jax.numpy as jnp
import pytest

import courtyard as cy

EXPERIMENT = cy.Experiment(launches=24, k=1, seed=7)
LEARNER = cy.Imagination(restarts=8, hidden=2, steps=200, learning_rate=0.02)


def read_first_position(readings, known, key):
    return jnp.append(readings.positions[0], jnp.zeros(2))


def predict_with_false_minimum(state, nudge, known, key):
    """Reaches the goal at the nudge (-2, 0). A nudge to the right descends to a miss of 1 instead."""
    miss = jnp.minimum(((nudge - jnp.array([-2, 0])) ** 2).sum(), 1 + 0.1 * ((nudge - jnp.array([1, 0])) ** 2).sum())
    return jnp.array(known.task.goal) + jnp.array([miss, 0])


AGENT = cy.Agent(read_first_position, predict_with_false_minimum)


@pytest.fixture(scope="module")
def policy():
    return cy.learn_policy(LEARNER, AGENT, EXPERIMENT, 8)


def test_restarts_escape_the_minimum_nearest_to_the_zero_nudge(policy):
    assert policy.params(jnp.array([0.5, 2.5, 0, 0])).tolist() == pytest.approx([-2, 0], abs=0.1)


def test_real_world_matters_only_through_the_given_trials(policy, forbid_compilation):
    trials, other_experiment = cy.collect_trials(8, EXPERIMENT), cy.Experiment(world=cy.World(friction=1.0))
    with forbid_compilation():
        other = cy.learn_policy(LEARNER, AGENT, other_experiment, 8, trials=trials._replace(states=None))
    assert eqx.tree_equal(other.params, policy.params)


def test_checkpoint_round_trip(policy, tmp_path):
    cy.save_checkpoint(tmp_path / "imagination.npz", policy)
    assert eqx.tree_equal(cy.load_checkpoint(tmp_path / "imagination.npz").model(LEARNER).params, policy.params)
