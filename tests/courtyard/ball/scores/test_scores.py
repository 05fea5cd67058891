import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


def test_cautious_is_miss_until_members_disagree():
    task, same, apart = cy.Task(), jnp.full((3, 2), 2.3), jnp.array([[2.0, 2.3], [2.6, 2.3]])
    np.testing.assert_allclose(cy.Cautious()(same, task), cy.miss(same, task))
    np.testing.assert_allclose(cy.Cautious()(apart, task), cy.miss(apart, task) + 2 * 0.3, rtol=1e-6)


def test_chance_prefers_winning_endings_to_a_good_mean():
    task = cy.Task()
    straddling, inside = jnp.array([[5.6, 2.5], [7.6, 2.5]]), jnp.array([[6.8, 2.5], [6.9, 2.5]])
    assert cy.miss(straddling, task) < cy.miss(inside, task)
    assert cy.Chance()(inside, task) < cy.Chance()(straddling, task) < cy.Chance()(straddling - 500, task) < jnp.inf


def test_chance_refuses_more_samples_than_the_belief_has(small_experiment):
    with pytest.raises(cy.InputError, match="samples=4096, but the estimator's belief has only 192"):
        cy.evaluate(cy.Agent(score=cy.Chance(4096)), small_experiment)


def create_trajectories(*x_values):
    return cy.Trajectories(jnp.array([[[x, 1.0] for x in x_values]]), jnp.zeros((len(x_values), 2)))


def test_path_cost_is_the_lessons():
    np.testing.assert_allclose(
        cy.PathCost().compute_cost(create_trajectories(4, 5, 6), cy.MAZE), 0.2 * 6 + 3, rtol=1e-6
    )


def test_time_to_dock_prefers_an_early_slow_arrival_and_ignores_the_rest():
    early, abandoned, late, fast = (
        cy.TimeToDock().compute_cost(create_trajectories(*x_values), cy.MAZE)
        for x_values in ((7, 7, 7, 7), (7, 7, 2, 1), (1, 2, 7, 7), (5, 6, 7, 8))
    )
    assert early == abandoned < late < fast
