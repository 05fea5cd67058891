import jax
import numpy as np

import courtyard as cy

KEY = jax.random.key(0)


def test_features_are_newest_first_and_repeat_the_last_visible_position():
    readings = cy.Readings(np.array([[1, 2], [3, 4], [np.nan, np.nan]]), np.array([True, True, False]))
    features = cy.RawReadings(history=4)(readings, cy.Known(cy.World(), cy.Task(), 0.1), KEY)
    assert features.reshape(4, 3).tolist() == [[3, 4, 0], [3, 4, 1], [1, 2, 1], [1, 2, 1]]


def test_features_include_actions_in_a_control_task():
    estimator, known = cy.RawReadings(history=2), cy.Known(cy.World(), cy.DOCK, 0.1)
    carry = estimator.init(cy.Readings(np.array([1.0, 2.0]), True), known, KEY)
    carry = estimator.update(carry, np.array([0.5, -0.25]), cy.Readings(np.array([3.0, 4.0]), True), known, KEY)
    assert estimator.get_belief(carry, known, KEY).tolist() == [3, 4, 1, 0.5, -0.25, 1, 2, 1, 0, 0]
