import functools

import numpy as np
import pytest

import courtyard as cy
from courtyard.training.learn import validate_learner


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
        validate_learner(cy.FittedPhysics(), 100_000, cy.Experiment().create_problem())


def test_unknown_arrays_are_ignored_and_an_object_array_of_a_known_name_is_named(trials, tmp_path):
    notes = np.array([{"operator": "a"}], object)
    assert load(tmp_path, nudges=trials.nudges, states=trials.states, notes=notes).trial_count == 20
    with pytest.raises(cy.InputError, match="states in .* not a numeric array"):
        load(tmp_path, nudges=trials.nudges, states=notes)


TASKS = {"nudge": cy.Task(), "dock": cy.DOCK}


@functools.cache
def collect_arrays(task):
    trials = cy.collect_trials(20, cy.Experiment(task=TASKS[task]), sigma=0.1).first(5)
    return {name: values for name, values in trials._asdict().items() if values is not None}


def load_for_task(tmp_path, task, arrays, omitted=()):
    np.savez(tmp_path / "trials.npz", **{name: values for name, values in arrays.items() if name not in omitted})
    return cy.load_trials(tmp_path / "trials.npz", task)


def repeat_last_visible(readings):
    indices = np.where(np.isnan(readings), 0, np.arange(readings.shape[1])[:, None])
    return np.take_along_axis(readings, np.maximum.accumulate(indices, axis=1), axis=1)


READING_ERRORS = {
    "zeros_where_hidden": ("readings", np.nan_to_num, "NaN where the ball is hidden"),
    "minus_one_where_hidden": ("readings", lambda values: np.nan_to_num(values, nan=-1), "NaN where the ball is"),
    "repeats_where_hidden": ("readings", repeat_last_visible, "NaN where the ball is hidden"),
    "swapped_readings": ("readings", lambda values: values[..., ::-1], r"\(x, y\)"),
    "large_sigma": ("sigma", lambda values: values * 10, "is 1, but readings"),
    "small_sigma": ("sigma", lambda values: values / 10, "is 0.01, but readings"),
}
MOTION_ERRORS = {
    "nudges_in_units_of_the_limit": ("nudge", "nudges", lambda values: values / 3, r"fits nudges times (2\.[5-9]|3)"),
    "nudges_in_centimetres": ("nudge", "nudges", lambda values: values * 100, r"fits nudges times 0\.0"),
    "swapped_nudges": ("nudge", "nudges", lambda values: values[..., ::-1], "swapped"),
    "actions_in_units_of_the_limit": ("dock", "actions", lambda values: values / 0.6, r"fits actions times 0\.[56]"),
    "actions_in_centimetres": ("dock", "actions", lambda values: values * 100, r"fits actions times 0\.0[01]"),
    "swapped_actions": ("dock", "actions", lambda values: values[..., ::-1], "swapped"),
    "negated_y": ("dock", "actions", lambda values: values * [1, -1], "y negated"),
    "late_actions": ("dock", "actions", lambda values: np.roll(values, 1, axis=1), "one step earlier"),
    "early_actions": ("dock", "actions", lambda values: np.roll(values, -1, axis=1), "one step later"),
    "no_valid_step": ("dock", "valid", np.zeros_like, "false at every"),
    "inverted_valid": ("dock", "valid", np.logical_not, "false at every"),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("error", READING_ERRORS)
def test_five_trials_without_states_show_an_error_in_their_readings(error, task, tmp_path):
    name, corrupt, cause = READING_ERRORS[error]
    arrays = collect_arrays(task)
    with pytest.raises(cy.InputError, match=f"{name} in .*{cause}"):
        load_for_task(tmp_path, TASKS[task], arrays | {name: corrupt(arrays[name])}, ["states"])


@pytest.mark.parametrize("omitted", ["states", "readings"])
@pytest.mark.parametrize("error", MOTION_ERRORS)
def test_five_trials_show_an_error_in_their_actions(error, omitted, tmp_path):
    task, name, corrupt, cause = MOTION_ERRORS[error]
    arrays = collect_arrays(task)
    with pytest.raises(cy.InputError, match=f"^{name} in .*{cause}"):
        load_for_task(tmp_path, TASKS[task], arrays | {name: corrupt(arrays[name])}, [omitted])


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("decimals", [1, 2])
def test_rounded_readings_pass_the_checks(task, decimals, tmp_path):
    arrays = collect_arrays(task)
    rounded = arrays | {"readings": arrays["readings"].round(decimals)}
    assert load_for_task(tmp_path, TASKS[task], rounded, ["states"]).trial_count == 5


@pytest.mark.slow
@pytest.mark.parametrize("posts", [(), cy.MAZE_WORLD.posts], ids=["open", "posts"])
@pytest.mark.parametrize("task", TASKS)
def test_real_trials_pass_the_checks_in_random_worlds(task, posts, tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(12):
        friction, wind, jolt, sigma = 10 ** rng.uniform([-2, -2, -4, -4], [2, 0.5, -0.7, 0])
        world = cy.World(friction, rng.uniform(), wind=wind * rng.uniform(-1, 1, 2), jolt=jolt, posts=posts)
        trials = cy.collect_trials(20, cy.Experiment(world=world, task=TASKS[task]), sigma, seed=seed)
        for count, omitted in ((2, ["states"]), (5, ["states", "sigma"]), (20, ["states"]), (20, [])):
            arrays = {name: values[:count] for name, values in trials._asdict().items() if values is not None}
            assert load_for_task(tmp_path, TASKS[task], arrays, omitted).trial_count == count


@pytest.mark.slow
def test_a_fitted_restitution_stays_within_its_range(trials, monkeypatch):
    """Replace the training by its result for unconstrained parameters far outside the range."""
    for raw in (-2.6, -1.163, 3.163, 7.5):
        monkeypatch.setattr(
            f"{cy.FittedPhysics.__module__}.train_ensemble",
            lambda loss, members, *_, raw=raw: (members[0].at[:, 1].set(raw), members[1]),
        )
        assert 0 <= cy.learn(cy.FittedPhysics(), trials.first(5)).params["restitution"] <= 1
