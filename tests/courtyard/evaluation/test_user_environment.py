"""Planning, measuring and diagnosing in an environment whose states and observations are pytrees."""

import threading
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import courtyard as cy
from courtyard.evaluation.evaluator import Evaluator

PLANNERS = {
    "shooting": cy.shooting,
    "evolution": cy.evolution,
    "cem": cy.CEM(),
    "diagonal_cem": cy.DiagonalCEM(population=16, generations=4, elites=4),
    "mppi": cy.MPPI(),
    "gradient": cy.Gradient(),
}


@pytest.mark.parametrize("name", PLANNERS)
def test_each_planner_regains_most_of_the_return(name, grid_agent, grid_experiment, idle_return):
    curve = cy.evaluate(replace(grid_agent, planner=PLANNERS[name]), grid_experiment).curve
    assert idle_return < -7 and curve.mean_return[0] > idle_return / 8
    assert np.isnan(curve.success[0]) and curve.model_steps[0] == 64 * 2 and curve.unimagined[0] == 0
    np.testing.assert_allclose(curve.imagined_return, curve.real_return, atol=0.02)


def test_return_intervals_agree_with_scipy(grid_agent, grid_experiment):
    agents = grid_agent, replace(grid_agent, assumed=replace(grid_experiment.environment, gain=1.2))
    [(accumulator, outcomes)] = cy.evaluate_chunks([cy.Setting(agent, 0.1) for agent in agents], grid_experiment)
    (first, second), curve = outcomes["return"].astype(float), accumulator.get_curve(0, grid_experiment.budgets)
    expected = first.mean(), *stats.ttest_1samp(first, 0).confidence_interval()
    np.testing.assert_allclose(np.ravel([curve.mean_return, curve.return_low, curve.return_high]), expected, rtol=1e-6)
    paired = stats.ttest_rel(first, second)
    for difference in (cy.compare_returns(first, second), accumulator.get_difference(0, 1)):
        np.testing.assert_allclose(
            difference, [(first - second).mean(), *paired.confidence_interval(), paired.pvalue], rtol=1e-5
        )


def test_a_scene_shows_an_episode_of_evaluate_up_to_its_termination(grid_agent, grid_experiment):
    experiment = replace(grid_experiment, environment=replace(grid_experiment.environment, duration=5.0))
    scene, outcome = cy.play_episode(grid_agent, experiment, launch=3), cy.evaluate(grid_agent, experiment).outcomes[3]
    assert scene.states.step_count.tolist() == list(range(6)) and outcome["steps"] == 5 and scene.success is None
    assert scene.actions.shape == (5, 2, 2) and scene.actions.min() >= -0.5 and scene.actions.max() <= 1
    assert scene.readings["top"].shape == (5, 2) and scene.plans.shape == scene.replays.shape == (5, 2, 5)
    np.testing.assert_allclose(scene.rewards.sum(), outcome["return"], rtol=1e-4)
    np.testing.assert_array_equal(scene.belief_means.levels, scene.states.levels[:-1])
    np.testing.assert_allclose(scene.replays[:, 0, :4], scene.states.levels[1:].reshape(5, 4), atol=1e-5)


def test_diagnose_attributes_a_wrong_constant_to_the_model(grid_agent, grid_experiment):
    agent = replace(grid_agent, assumed=replace(grid_experiment.environment, gain=-1.0))
    diagnosis = cy.diagnose([cy.Setting(agent, 0.1)], grid_experiment, 2)
    gains = {name: (returns - diagnosis.as_is).mean() for name, returns in diagnosis._asdict().items()}
    assert gains.pop("true_world") > 10 and max(gains.values()) < 1
    np.testing.assert_array_equal(diagnosis.true_world[0], cy.evaluate(grid_agent, grid_experiment).outcomes["return"])


class LevelScore(eqx.Module):
    def compute_cost(self, trajectories, environment):
        assert trajectories.states.step_count.shape == (1, 2) and trajectories.states.step_count.dtype == jnp.int32
        return jnp.mean((trajectories.states.levels + environment.gain) ** 2)


def test_a_users_score_reads_the_imagined_states(grid_agent, grid_experiment):
    scene = cy.play_episode(replace(grid_agent, score=LevelScore()), grid_experiment)
    np.testing.assert_allclose(scene.states.levels[-4:].mean(), -1, atol=0.15)


class MeanDynamics(eqx.Module):
    def sample_next(self, state, action, known, key):
        return state._replace(levels=0.9 * state.levels + action, step_count=state.step_count + 1)


class RewardDynamics(MeanDynamics):
    """Rewards each step with 1, terminates with probability 1/2, and values the last state at 8."""

    def predict_reward(self, state, action, next_state, known):
        return 1.0

    def predict_termination(self, state, known):
        return 0.5

    def predict_value(self, state, known):
        return 8.0


class ValueDynamics(MeanDynamics):
    def predict_reward(self, state, action, next_state, known):
        return 0.0

    def predict_value(self, state, known):
        return -jnp.mean((state.levels - 1) ** 2)


def test_the_return_weighs_rewards_and_the_value_by_survival_and_discount(grid_agent, grid_experiment):
    costs = []

    def record_costs(search):
        trace = cy.shooting(search)
        jax.debug.callback(costs.append, trace.costs)
        return trace

    cy.play_episode(
        replace(grid_agent, model=RewardDynamics(), planner=record_costs, score=cy.Return(0.9)), grid_experiment
    )
    np.testing.assert_allclose(costs, np.full((8, 64), -(1 + 0.9 * 0.5 + 0.81 * 0.25 * 8)), rtol=1e-6)


def test_a_value_alone_guides_a_plan(grid_agent, grid_experiment, idle_return):
    agent = replace(grid_agent, model=ValueDynamics(), mpc=replace(grid_agent.mpc, horizon=1))
    assert cy.evaluate(agent, grid_experiment).curve.mean_return[0] > idle_return / 8


def test_the_return_refuses_a_model_without_rewards(grid_agent, grid_experiment):
    with pytest.raises(cy.InputError, match="must define predict_reward"):
        cy.validate_agent(replace(grid_agent, model=MeanDynamics()), grid_experiment)


class RampPolicy(eqx.Module):
    def init_carry(self, known, key):
        return {"decision_count": 0}

    def act(self, carry, belief, known, key):
        return {"decision_count": carry["decision_count"] + 1}, jnp.full((2, 2), 0.25 * carry["decision_count"])


def test_a_recurrent_policy_keeps_its_carry_and_is_clipped(grid_experiment):
    trials = cy.collect_trials(2, grid_experiment, agent=cy.Agent(cy.true_state, None, RampPolicy()))
    assert trials.actions[:, :, 0, 1].tolist() == [[0, 0.25, 0.5, 0.75, 1, 1, 1, 1]] * 2


def test_episodes_that_plan_in_a_network_are_dispatched_by_one_thread(grid_agent, grid_experiment, monkeypatch):
    """Two such executions at once make XLA's memory grow without bound on two cores."""

    class Network(eqx.Module):
        width = 8

        def sample_next(self, state, action, known, key):
            return state

        def predict_reward(self, state, action, next_state, known):
            return 0.0

    threads, dispatch = set(), Evaluator.dispatch

    def record_thread(*arguments):
        threads.add(threading.get_ident())
        return dispatch(*arguments)

    monkeypatch.setattr(Evaluator, "dispatch", record_thread)
    settings = [cy.Setting(replace(grid_agent, model=Network()), 0.0)] * 4
    for launch_count in (2, 8):
        threads.clear()
        list(cy.evaluate_chunks(settings, replace(grid_experiment, launches=launch_count, chunk=2)))
        assert len(threads) == 1
