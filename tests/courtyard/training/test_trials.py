import numpy as np
import pytest

import courtyard as cy


@pytest.fixture(scope="module")
def trials():
    return cy.collect_trials(20, cy.Experiment(), sigma=0.05)


def load(tmp_path, **arrays):
    np.savez(tmp_path / "trials.npz", **arrays)
    return cy.load_trials(tmp_path / "trials.npz", cy.Task())


def test_trials_round_trip(trials, tmp_path):
    cy.save_trials(tmp_path / "trials.npz", trials)
    np.testing.assert_equal(tuple(cy.load_trials(tmp_path / "trials.npz", cy.Task())), tuple(trials))


@pytest.mark.parametrize("names", [("readings",), ("readings", "states")])
def test_sigma_is_estimated_for_a_file_without_it(names, trials, tmp_path):
    loaded = load(tmp_path, nudges=trials.nudges, **{name: getattr(trials, name) for name in names})
    np.testing.assert_allclose(loaded.sigma, 0.05, rtol=0.15)


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("states", lambda states: states[:, 1:], r"states in .* shape \(20, 94, 4\)"),
        ("nudges", lambda nudges: nudges * np.nan, "nudges in .* holds nan at index"),
        ("readings", lambda readings: readings * np.nan, "readings in .* NaN everywhere"),
        ("readings", lambda readings: readings * 100, "readings in .* must be in metres"),
        ("readings", lambda readings: readings / 8, "readings in .* must be in metres"),
        ("readings", lambda readings: readings[..., ::-1], r"readings in .* columns \(x, y\)"),
        ("states", lambda states: states * 100, "states in .* must be in metres"),
        ("states", lambda states: states / 8, "states in .* metres|nudges in .* m/s"),
        ("states", lambda states: states[..., [0, 2, 1, 3]], r"states in .* columns \(x, y, vx, vy\)"),
        ("states", lambda states: states[..., [0, 1, 3, 2]], r"states in .* columns \(x, y, vx, vy\)"),
        ("states", lambda states: states * [1, 1, 0.1, 0.1], "states in .* m/s"),
        ("nudges", lambda nudges: nudges * 100, "nudges in .* m/s"),
        ("nudges", lambda nudges: nudges[:, ::-1], "nudges in .* m/s"),
        ("nudges", lambda nudges: nudges / 3, "nudges in .* m/s"),
    ],
)
def test_a_wrong_array_is_named_with_its_cause(name, corrupt, message, trials, tmp_path):
    arrays = {
        "nudges": trials.nudges,
        **({"readings": trials.readings} if name == "readings" else {"states": trials.states}),
    }
    with pytest.raises(cy.InputError, match=message):
        load(tmp_path, **arrays | {name: corrupt(arrays[name])})


def test_a_file_without_nudges_is_refused(trials, tmp_path):
    with pytest.raises(cy.InputError, match="must hold nudges"):
        load(tmp_path, states=trials.states)


@pytest.mark.parametrize(
    ("world", "sigma"),
    [
        (cy.World(0, 1), 0),
        (cy.World(1000), 0.1),
        (cy.World(20), 5),
        (cy.World(0.35, 0, wind=(30, 30)), 0.1),
        (cy.World(jolt=2), 1),
    ],
)
def test_real_trials_pass_the_checks_in_extreme_worlds(world, sigma, tmp_path):
    trials = cy.collect_trials(20, cy.Experiment(world=world), sigma)
    assert load(tmp_path, nudges=trials.nudges, states=trials.states, readings=trials.readings).trial_count == 20


def test_too_much_training_data_is_refused_at_once():
    with pytest.raises(cy.InputError, match="count must be a whole number from 1 to 9,930"):
        cy.collect_trials(100_000, cy.Experiment(task=cy.Task(coast_steps=2000)))
    with pytest.raises(cy.InputError, match="trial_count must be a whole number from 1 to 2,127"):
        cy.validate_learner(cy.FittedPhysics(), 100_000, cy.Task())
