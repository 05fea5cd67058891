from dataclasses import replace

import chex
import equinox as eqx
import jax
import numpy as np
import pytest

import courtyard as cy

DOCK = cy.Experiment(4, 8, 7, task=cy.ControlTask(max_steps=30))
MPC_AGENT = replace(cy.BEST_MPC, mpc=cy.MPC(8))


@pytest.mark.parametrize(
    ("experiment", "agent"), [(cy.Experiment(24, 48, 7), cy.Agent()), (DOCK, MPC_AGENT)], ids=["nudge", "dock"]
)
def test_no_trial_is_an_evaluation_launch(experiment, agent):
    environment = cy.Environment(experiment.world, experiment.task)
    states, _ = jax.jit(jax.vmap(lambda index: environment.start_launch(experiment.draws, index)))(np.arange(1000))
    evaluated = states.origin.path[:, 0] if isinstance(experiment.task, cy.Task) else states.ball
    options = {}, {"held_out": True}, {"agent": agent, "start": 24}
    starts = np.concatenate([cy.collect_trials(24, experiment, seed=7, **each).states[:, 0] for each in options])
    distances = np.linalg.norm(starts[:, None] - np.concatenate([starts, evaluated]), axis=-1)
    assert (distances < 1e-4).sum() == len(starts)  # each matches only itself


def test_random_trials_have_bounded_nudges_and_curtained_readings():
    trials = cy.collect_trials(100, cy.Experiment(), max_nudge=1.2, seed=7)
    assert 1.1 < np.linalg.norm(trials.nudges, axis=1).max() <= 1.2
    np.testing.assert_array_equal(np.isnan(trials.readings[..., 0]), np.abs(trials.states[..., 0] - 3) < 0.4)


def test_control_trials_record_the_real_transitions():
    trials = cy.collect_trials(24, DOCK, seed=7, agent=MPC_AGENT)
    states, actions, next_states, count, *_ = trials.get_transitions()
    assert 0 < count == trials.valid.sum() < trials.valid.size
    expected = jax.jit(jax.vmap(lambda state, action: cy.step(state, cy.World(), action)))(states, actions)
    np.testing.assert_allclose(next_states[:count], expected[:count], atol=1e-5)


@pytest.mark.slow
def test_later_rounds_compile_nothing_and_resume_exactly(forbid_compilation):
    arguments = cy.Ensemble(2, 8, steps=100), MPC_AGENT, DOCK, 7, 4
    rounds = cy.learn_in_rounds(*arguments)
    first, second = next(rounds), next(rounds)
    with forbid_compilation():
        third, last = rounds
    assert [each.trials.trial_count for each in (first, second, third, last)] == [2, 4, 6, 7]
    _, resumed = cy.learn_in_rounds(*arguments, resume=second)
    chex.assert_trees_all_equal(*(eqx.filter(each.model.params, eqx.is_array) for each in (last, resumed)))


@pytest.mark.training
def test_pets_learns_the_maze():
    experiment = cy.Experiment(48, 25, 7, cy.MAZE_WORLD, cy.MAZE)
    *_, last = cy.learn_in_rounds(cy.Ensemble(), cy.BEST_MPC, experiment, 30, 15, seed=101)
    assert cy.evaluate(replace(cy.BEST_MPC, model=last.model), experiment).curve.success[-1] >= 0.9


class MotionlessModel(cy.Learner):
    def fit(self, trials, known, key, report):
        return np.zeros(1)

    def step(self, params, state, known):
        return state * 0


def test_an_agent_that_fails_alternates_with_persistent_random_actions():
    *_, last = cy.learn_in_rounds(MotionlessModel(), MPC_AGENT, replace(DOCK, world=cy.World(5)), 16, 4)
    actions = last.trials.actions.reshape(4, 4, 30, 2)
    repeated_share = (np.abs(np.diff(actions, axis=2)).max(axis=-1) < 1e-6).mean(axis=(1, 2))
    np.testing.assert_allclose(repeated_share[::2], 0.75, atol=0.12)
    assert not actions[1::2].any()  # all plans cost the same under this model, so the first, which is zero, is kept
