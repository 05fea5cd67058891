import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


@pytest.fixture(scope="module")
def trials():
    return cy.collect_trials(20, cy.Experiment(), sigma=0.05)


class ConstantLearner(cy.Learner):
    def fit(self, trials, known, key, report):
        return {"sigma": known.sigma, "has_readings": trials.readings is not None}

    def step(self, params, state, known):
        return state


class FrictionReadingLearner(ConstantLearner):
    def step(self, params, state, known):
        return cy.step(state, known.world)


class FrictionFittingLearner(ConstantLearner):
    def fit(self, trials, known, key, report):
        return jnp.exp(-known.world.friction)


class StatefulLearner(ConstantLearner):
    def fit(self, trials, known, key, report):
        self.centre = trials.states.mean()
        return np.zeros(1)


class DivergingLearner(ConstantLearner):
    def fit(self, trials, known, key, report):
        return jnp.array([jnp.nan], jnp.bfloat16)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (FrictionReadingLearner(), "known.world.friction is unavailable"),
        (FrictionFittingLearner(), "known.world.friction is unavailable"),
        (StatefulLearner(), "set self.centre"),
        (DivergingLearner(), "not finite"),
    ],
)
def test_a_learner_has_only_its_trials_and_parameters(learner, message, trials, small_experiment):
    with pytest.raises(cy.InputError, match=message):
        cy.evaluate(cy.Agent(model=cy.learn(learner, trials)), small_experiment)


def test_fit_is_told_no_wind_and_the_trials_own_sigma(trials):
    class WindReadingLearner(ConstantLearner):
        def fit(self, trials, known, key, report):
            assert known.world.wind is None
            return super().fit(trials, known, key, report)

    params = cy.learn(WindReadingLearner(), trials, cy.World(wind=(1, 1))).params
    assert params["sigma"] == np.float32(0.05) and not params["has_readings"]


class LinearEstimator(cy.Learner):
    needs = ("states", "readings")

    def fit(self, trials, known, key, report):
        features = jax.vmap(self.get_features)(trials.readings)
        return jnp.linalg.lstsq(features, trials.states[:, known.task.nudge_step])[0]

    def estimate(self, params, readings, known, key):
        return self.get_features(readings.positions) @ params

    def get_features(self, positions):
        return jnp.append(jnp.nan_to_num(positions[:8]), 1)


def test_a_learned_estimator_beats_two_readings(small_experiment):
    estimator = cy.learn(LinearEstimator(), cy.collect_trials(500, small_experiment))
    learned, lesson = (cy.evaluate(cy.Agent(each), small_experiment).curve for each in (estimator, cy.two_readings))
    assert learned.velocity_error[-1] < lesson.velocity_error[-1] / 5


class NoisyPhysics(cy.Learner):
    """Each member is the real physics with jolts of its own size."""

    ensemble_size, sample_count = 2, 4

    def fit(self, trials, known, key, report):
        return jnp.array([0.05, 0.05])

    def sample_next(self, params, state, action, known, key):
        return cy.step(state, cy.World(jolt=params), action, key=key)

    def log_likelihood(self, params, state, action, next_state, known):
        return jax.scipy.stats.norm.logpdf(next_state[2:], cy.step(state, cy.World(), action)[2:], params).sum()


def test_model_metrics_of_the_true_model(trials):
    experiment = cy.Experiment(world=cy.World(jolt=0.05))
    held_out = cy.collect_trials(300, experiment, held_out=True)
    metrics = cy.measure_model(cy.learn(NoisyPhysics(), trials), held_out, cy.Known(cy.World(), cy.Task(), 0.1))
    assert metrics.steps.tolist() == list(range(1, 82)) and (metrics.median_error <= metrics.p90_error).all()
    np.testing.assert_allclose(metrics.coverage[1:].mean(), 0.95, atol=0.02)
    np.testing.assert_allclose(metrics.log_likelihood, -1 - np.log(2 * np.pi * 0.05**2), atol=0.03)
    # After two steps, the error is one jolt times one step's reach, and has a Rayleigh distribution.
    np.testing.assert_allclose(metrics.median_error[1], 0.05 * 0.0983 * np.sqrt(2 * np.log(2)), rtol=0.1)


def compute_squared_error(network, data, key, progress):
    return jnp.mean((jax.vmap(network)(data[0]) - data[1]) ** 2)


def test_train_ensemble_fits_equinox_members_and_reuses_its_compiled_code(forbid_compilation):
    keys, inputs = jax.random.split(jax.random.key(0), 2), jnp.linspace(-1, 1, 32)[:, None]
    members = eqx.filter_vmap(lambda key: eqx.nn.MLP(1, 1, 8, 1, jax.nn.gelu, key=key))(keys)
    losses, arguments = [], (compute_squared_error, members, (inputs, 2 * inputs), keys[0])
    cy.train_ensemble(*arguments, lambda newest, progress: losses.extend(newest), 200, 0.03)
    assert len(losses) == 200 and losses[-1] < losses[0] / 100
    with forbid_compilation():
        cy.train_ensemble(*arguments, lambda newest, progress: None, 200, 0.01)


class SharedLeafLearner(ConstantLearner):
    ensemble_size = 3

    def fit(self, trials, known, key, report):
        return {"weights": jnp.zeros((3, 4)), "mean": jnp.zeros(4)}


def test_an_array_without_an_axis_of_members_is_named(trials):
    with pytest.raises(cy.InputError, match=r"ensemble_size=3, but its array \['mean'\] has shape \(4,\)"):
        cy.learn(SharedLeafLearner(), trials)


def test_a_deterministic_model_has_no_coverage(trials):
    metrics = cy.measure_model(cy.learn(ConstantLearner(), trials), trials, cy.Known(cy.World(), cy.Task(), 0.1))
    assert np.isnan(metrics.coverage).all() and (metrics.mean_error > 0).all()


def test_an_unknown_name_in_needs_is_refused(trials):
    class MisspelledLearner(ConstantLearner):
        needs = ("typo",)

    with pytest.raises(cy.InputError, match=r"MisspelledLearner.needs must be .*'readings'.*got \('typo',\)"):
        cy.learn(MisspelledLearner(), trials)


class LatentEnsemble(cy.Learner):
    """Its state is the first reading, and each member moves it by its own multiple of the action."""

    needs, ensemble_size = ("readings",), 2

    def fit(self, trials, known, key, report):
        return {"gains": jnp.array([1.0, 3.0])}

    def init(self, params, reading, known, key):
        assert params["gains"].shape == (2,)
        return reading.positions

    def update(self, params, carry, previous_action, reading, known, key):
        return carry

    def get_belief(self, params, carry, known, key):
        return carry

    def sample_next(self, params, state, action, known, key):
        assert params["gains"].shape == ()
        return state + params["gains"] * action

    def decode_position(self, params, state):
        return state


def test_a_latent_ensemble_is_refused_before_training(trials, monkeypatch):
    monkeypatch.setattr(LatentEnsemble, "fit", lambda *_: pytest.fail("fit was called"))
    with pytest.raises(cy.InputError, match="LatentEnsemble has ensemble_size and a filter"):
        cy.learn(LatentEnsemble(), trials)


def test_a_latent_ensemble_with_shared_states_plans_with_its_members(trials, small_experiment):
    class SharedLatentEnsemble(LatentEnsemble):
        members_share_states = True

    result = cy.evaluate_batch(cy.Agent(cy.learned, cy.learn(SharedLatentEnsemble(), trials)), small_experiment)
    endings = result.beliefs.mean + 2 * np.column_stack([result.outcomes["nudge_x"], result.outcomes["nudge_y"]])
    np.testing.assert_allclose(result.outcomes["imagined_miss"], cy.Task().miss(endings), atol=1e-4)
