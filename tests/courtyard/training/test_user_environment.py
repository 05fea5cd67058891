"""Learning in an environment whose states and observations are pytrees."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard._internal.trees import flatten


@pytest.fixture(scope="module")
def trials(grid_experiment):
    return cy.collect_trials(24, grid_experiment)


def create_ensemble(source):
    return cy.Ensemble(members=2, hidden=32, layers=1, steps=600, needs=(source, "rewards"))


def reload_model(model, experiment, directory):
    cy.save_checkpoint(directory / "model.npz", model)
    return cy.load_checkpoint(directory / "model.npz").model(model.learner, experiment)


def test_trials_keep_termination_and_truncation_apart(trials, grid_experiment):
    assert trials.valid.all() and not trials.terminated.any() and (trials.truncated == (np.arange(8) == 7)).all()
    np.testing.assert_allclose(trials.rewards, -((trials.states.levels[:, 1:] - 1) ** 2).mean((2, 3)), atol=1e-5)
    for duration in (3, 8):
        environment = replace(grid_experiment.environment, duration=float(duration))
        ended = cy.collect_trials(24, replace(grid_experiment, environment=environment))
        assert (ended.valid == (np.arange(8) < duration)).all() and not ended.rewards[:, duration:].any()
        assert (ended.terminated == (np.arange(8) == duration - 1)).all() and not ended.truncated.any()


def test_trials_round_trip(trials, grid_experiment, tmp_path):
    cy.save_trials(tmp_path / "trials.npz", trials)
    assert {"states.levels", "states.step_count", "readings.top"} <= set(np.load(tmp_path / "trials.npz"))
    assert eqx.tree_equal(cy.load_trials(tmp_path / "trials.npz", grid_experiment), trials)


@pytest.mark.parametrize(
    ("source", "estimator"),
    [("states", cy.true_state), pytest.param("readings", cy.learned, marks=pytest.mark.training)],
)
def test_an_ensemble_learns_in_rounds_and_reloads(
    source, estimator, grid_agent, grid_experiment, idle_return, tmp_path
):
    agent = replace(grid_agent, estimator=estimator)
    *_, last = cy.learn_in_rounds(create_ensemble(source), agent, grid_experiment, 48, 2)
    assert last.trials.rewards[24:].mean() > last.trials.rewards[:24].mean()
    model = reload_model(last.model, grid_experiment, tmp_path)
    assert eqx.tree_equal(model.params, last.model.params)
    assert cy.evaluate(replace(agent, model=model), grid_experiment).curve.mean_return[0] > idle_return / 5

    metrics = cy.measure_model(
        model, cy.collect_trials(24, grid_experiment, held_out=True), grid_experiment.create_problem()
    )
    assert metrics.quantity == source.removesuffix("s") and metrics.mean_error[0] < 0.25
    assert np.isfinite(metrics.log_likelihood) == (source == "states")


def test_the_simulator_is_calibrated(grid_experiment):
    held_out = cy.collect_trials(240, grid_experiment, held_out=True)
    metrics = cy.measure_model(cy.simulator, held_out, grid_experiment.create_problem())
    assert metrics.quantity == "state" and 0.85 <= metrics.coverage.mean() <= 0.99
    np.testing.assert_allclose(metrics.mean_error[0], 0.02 * 1.88, rtol=0.1)  # the mean of a chi distribution


@pytest.mark.parametrize(
    ("learner", "estimator", "trial_count"),
    [
        (cy.PPO(hidden=4), cy.RawReadings(history=1), 1000),
        (cy.Imagination(restarts=2, hidden=4, steps=200, imagined_steps=4), cy.ParticleFilter(particles=64), 24),
    ],
    ids=["ppo", "imagination"],
)
def test_a_policy_learns_and_reloads(learner, estimator, trial_count, grid_experiment, idle_return, tmp_path):
    agent = cy.Agent(estimator, cy.simulator if learner.uses_model else None)
    policy = reload_model(cy.learn_policy(learner, agent, grid_experiment, trial_count), None, tmp_path)
    assert cy.evaluate(replace(agent, planner=policy), grid_experiment).curve.mean_return[0] > idle_return / 8


class LinearLatent(cy.Learner):
    """Its state is a dict of the last two readings. Least squares fits the next reading and a quadratic reward."""

    needs = ("readings", "rewards")

    def fit(self, trials, known, key, report):
        assert trials.states is None
        readings = jax.vmap(jax.vmap(flatten))(trials.readings)
        states = {"previous": readings[:, :-2], "latest": readings[:, 1:-1]}
        inputs = jax.vmap(jax.vmap(self.get_inputs))(states, trials.actions[:, 1:])
        features = jax.vmap(jax.vmap(self.get_reward_features))(readings[:, 2:])
        is_used = trials.valid[:, 1:] & jnp.isfinite(inputs.sum(-1) + features.sum(-1))

        def solve(inputs, targets, is_used):
            return jnp.linalg.lstsq(inputs[is_used], targets[is_used])[0]

        is_rewarded = is_used & (trials.rewards[:, 1:] != 0)
        return {
            "dynamics": solve(inputs, readings[:, 2:], is_used),
            "reward": solve(features, trials.rewards[:, 1:], is_rewarded),
        }

    def get_inputs(self, state, action):
        return jnp.append(flatten((state, action)), 1)

    def get_reward_features(self, reading):
        return flatten((reading, reading**2, jnp.ones(1)))

    def init(self, params, reading, known, key):
        return dict.fromkeys(("previous", "latest"), flatten(known.encode_readings(reading)))

    def update(self, params, carry, previous_action, reading, known, key):
        return {"previous": carry["latest"], "latest": flatten(known.encode_readings(reading))}

    def get_belief(self, params, carry, known, key):
        return carry

    def sample_next(self, params, state, action, known, key):
        return {"previous": state["latest"], "latest": self.get_inputs(state, action) @ params["dynamics"]}

    def predict_reward(self, params, state, action, next_state, known):
        return self.get_reward_features(next_state["latest"]) @ params["reward"]


def test_a_latent_model_plans_and_trains_a_policy(trials, grid_agent, grid_experiment, idle_return):
    agent = replace(
        grid_agent, estimator=cy.learned, model=cy.learn(LinearLatent(), trials, grid_experiment.environment)
    )
    learner = cy.Imagination(restarts=2, hidden=4, steps=200, imagined_steps=4)
    for planner in (cy.shooting, cy.learn_policy(learner, agent, grid_experiment, 24, trials=trials)):
        curve = cy.evaluate(replace(agent, planner=planner), grid_experiment).curve
        assert curve.mean_return[0] > idle_return / 8 and np.isnan(curve.coverage[0])
    metrics = cy.measure_model(agent.model, trials, grid_experiment.create_problem())
    assert metrics.quantity == "reward" and metrics.median_error[0] < 0.1


@pytest.mark.parametrize(
    ("task", "name"),
    [(cy.Task(), "real_miss"), (cy.ControlTask(max_steps=40), "final_miss")],
    ids=["nudge", "dock"],
)
def test_a_latent_model_plans_on_its_own_reward_in_the_courtyard(task, name):
    experiment = cy.Experiment(24, [64], 7, cy.World(1.0, curtain=None), task)
    trials = cy.collect_trials(100, experiment, sigma=0.0, max_nudge=2.0, persistent=True)
    model = cy.learn(LinearLatent(), trials, task=experiment)
    curve, outcomes = cy.evaluate(cy.Agent(cy.learned, model, score=cy.Return(), mpc=cy.MPC(12)), experiment, 0.0)
    idle_miss = cy.evaluate_control_baselines(experiment)["nothing"].outcomes[name].mean()
    assert outcomes[name].mean() < idle_miss / 2 and curve.unimagined[0] == 0
