"""A value that is not finite is an error or is counted, and never becomes a result."""

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy

NUDGE, DOCK = cy.Experiment(24, 1, 11), cy.Experiment(24, 8, 11, task=cy.ControlTask(max_steps=24))
MESSAGE = "The planner or policy returned an action that is not finite"
both_tasks = pytest.mark.parametrize("experiment", [NUDGE, DOCK], ids=["nudge", "dock"])


class NonfinitePolicy(eqx.Module):
    value: float

    def select_action(self, belief, known, key):
        return jnp.where((belief.mean[0] > 3) & (belief.mean[0] < 3.15), self.value, jnp.zeros(2))


class NonfinitePolicyLearner(cy.PolicyLearner):
    def init_params(self, belief_size, key):
        return jnp.zeros(2)

    def select_action(self, params, belief, known, key):
        return NonfinitePolicy(np.nan).select_action(belief, known, key)

    def fit(self, params, episodes, known, key, report):
        episodes.collect(params, 24)
        return params


class AlwaysNaNPolicy(eqx.Module):
    def select_action(self, belief, known, key):
        return jnp.full(2, jnp.nan)


class NonfiniteModel(eqx.Module):
    def sample_next(self, state, action, known, key):
        return jnp.where(state[0] > 5, jnp.nan, cy.step(state, known.world, action))


def plan_nan(search):
    return cy.Trace(jnp.nan * search.candidates, jnp.zeros(search.budget))


@both_tasks
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_nonfinite_action_is_refused_in_evaluation(experiment, value):
    with pytest.raises(cy.InputError, match=MESSAGE):
        cy.evaluate(cy.Agent(cy.true_state, None, NonfinitePolicy(value)), experiment)


@both_tasks
def test_a_nonfinite_plan_is_refused(experiment):
    with pytest.raises(cy.InputError, match=MESSAGE):
        cy.evaluate(cy.Agent(cy.true_state, planner=plan_nan, mpc=cy.MPC(2)), experiment)


@both_tasks
def test_a_nonfinite_action_is_refused_in_collection(experiment):
    with pytest.raises(cy.InputError, match=MESSAGE):
        cy.collect_trials(24, experiment, agent=cy.Agent(cy.true_state, None, NonfinitePolicy(np.nan)))


@both_tasks
def test_a_nonfinite_action_is_refused_in_policy_training(experiment):
    with pytest.raises(cy.InputError, match=MESSAGE):
        cy.learn_policy(NonfinitePolicyLearner(), cy.Agent(cy.true_state, None), experiment, 24)


@pytest.mark.parametrize(("play", "experiment"), [(cy.play, NUDGE), (cy.play_episode, DOCK)], ids=["nudge", "dock"])
def test_a_nonfinite_action_is_refused_in_a_scene(play, experiment):
    with pytest.raises(cy.InputError, match=MESSAGE):
        play(cy.Agent(cy.true_state, None, AlwaysNaNPolicy()), experiment, 0.1, 0)


def test_a_nonfinite_action_gives_a_nan_miss_in_a_batch():
    result = cy.evaluate_batch(cy.Agent(cy.true_state, None, AlwaysNaNPolicy()), NUDGE)
    assert np.isnan(result.real_miss).all() and np.isnan(result.outcomes["real_miss"]).all()
    assert not result.success.any()


def test_nan_costs_are_counted_in_a_control_task():
    curve = cy.evaluate(replace(cy.BEST_MPC, model=NonfiniteModel(), mpc=cy.MPC(16)), DOCK).curve
    assert curve.unimagined[0] > 0.3 and np.isfinite(curve.real_miss[0])
