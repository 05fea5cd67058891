from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy

EXPERIMENT = cy.Experiment(launches=64, k=1, seed=3)
CONTROL_EXPERIMENT = cy.Experiment(launches=4, k=1, seed=3, task=cy.ControlTask(max_steps=6))
ORACLE = cy.Agent(cy.true_state, None)


@dataclass(frozen=True)
class RecordingLearner(cy.PolicyLearner):
    """Explores far beyond the limit on actions, and keeps each batch."""

    batches: list = field(default_factory=list, compare=False)

    def init_params(self, belief_size, key):
        return jnp.zeros(2)

    def select_action(self, params, belief, known, key):
        return params

    def sample_action(self, params, belief, known, key):
        return params + 10 * jax.random.normal(key, (2,))

    def fit(self, params, episodes, known, key, report):
        while episodes.remaining:
            self.batches.append(episodes.collect(params, 4))
        return params


def record_experience(experiment, trial_count, seed=3):
    learner = RecordingLearner()
    cy.learn_policy(learner, ORACLE, experiment, trial_count, seed=seed)
    return jax.tree.map(lambda *batches: np.concatenate(batches), *learner.batches)


def test_exactly_the_budget_is_spent_on_distinct_launches():
    experience = record_experience(EXPERIMENT, 10)
    assert experience.valid[:, 0].tolist() == [True] * 10 + [False] * 2
    assert len(np.unique(experience.beliefs[:10, 0, 1])) == 10
    assert not any(values[10:].any() for values in experience)


def test_no_evaluation_launch_is_used_even_with_the_same_seed():
    def draw_state(index):
        return cy.Environment().start_launch(EXPERIMENT.draws, index)[0].ball

    evaluation_states = np.asarray(jax.jit(jax.vmap(draw_state))(np.arange(64)))
    training_states = record_experience(EXPERIMENT, 64, seed=EXPERIMENT.seed).beliefs[:, 0]
    assert np.abs(training_states[:, None] - evaluation_states).max(axis=2).min() > 1e-3
    expected = cy.collect_trials(64, EXPERIMENT, seed=EXPERIMENT.seed).states[:, EXPERIMENT.task.nudge_step]
    np.testing.assert_allclose(training_states, expected, atol=1e-5)


def test_reward_is_minus_the_miss_of_the_clipped_nudge():
    beliefs, actions, rewards, _ = (values[0, 0] for values in record_experience(EXPERIMENT, 4))
    assert np.linalg.norm(actions) > 3
    known = cy.Known(EXPERIMENT.world, EXPERIMENT.task, 0.1)
    ending = jax.jit(cy.simulator)(beliefs, 3 * actions / np.linalg.norm(actions), known, jax.random.key(0))
    assert rewards == pytest.approx(-np.linalg.norm(ending - np.array([6.6, 2.5])), abs=1e-3)


def test_control_experience_holds_the_actions_that_were_applied():
    states, actions, rewards, valid = (values[0] for values in record_experience(CONTROL_EXPERIMENT, 4))
    norms = np.linalg.norm(actions, axis=1, keepdims=True)
    assert valid.all() and norms.min() > 0.6
    expected = jax.jit(jax.vmap(lambda state, action: cy.step(state, cy.World(), action)))(
        states, 0.6 * actions / norms
    )
    np.testing.assert_allclose(states[1:], expected[:-1], atol=1e-5)
    np.testing.assert_allclose(rewards, -np.linalg.norm(expected[:, :2] - np.array([6.6, 2.5]), axis=1), atol=1e-5)


class OverspendingLearner(RecordingLearner):
    def fit(self, params, episodes, known, key, report):
        episodes.collect(params, 4)
        episodes.collect(params, 4)


class FrictionReadingLearner(RecordingLearner):
    def select_action(self, params, belief, known, key):
        return params * known.world.friction


class ScalarActionLearner(RecordingLearner):
    def sample_action(self, params, belief, known, key):
        return params[0]


@pytest.mark.parametrize(
    ("learner", "agent", "message"),
    [
        (OverspendingLearner(), ORACLE, "has spent all 4 trials"),
        (FrictionReadingLearner(), ORACLE, "known.world.friction is unavailable"),
        (ScalarActionLearner(), ORACLE, r"policy returned shape \(\)"),
        (cy.Imagination(), cy.Agent(cy.kalman, None), "model cannot be None"),
        (cy.Imagination(), cy.Agent(cy.true_state), "cannot be privileged"),
    ],
)
def test_broken_contract_is_named(learner, agent, message):
    with pytest.raises(cy.InputError, match=message):
        cy.learn_policy(learner, agent, EXPERIMENT, 4)


def test_a_truncated_episode_gives_the_belief_after_its_last_step():
    experience = record_experience(CONTROL_EXPERIMENT, 4)
    actions = cy.Disc(0.6).clip(experience.actions[:, -1])
    expected = jax.vmap(lambda state, action: cy.step(state, cy.World(), action))(experience.beliefs[:, -1], actions)
    assert experience.truncated.all()
    np.testing.assert_allclose(experience.final_beliefs, expected, atol=1e-5)


@pytest.mark.parametrize(
    "experiment",
    [EXPERIMENT, cy.Experiment(4, 1, 3, task=cy.ControlTask(goal_radius=99, docking_speed=99, max_steps=6))],
    ids=["nudge", "dock"],
)
def test_a_terminated_episode_is_not_truncated(experiment):
    experience = record_experience(experiment, 4)
    assert (experience.valid.sum(axis=1) == 1).all()
    assert not experience.truncated.any() and not experience.final_beliefs.any()


@pytest.mark.parametrize(
    ("trained_in", "used_in", "message"),
    [
        (EXPERIMENT, CONTROL_EXPERIMENT, "trained in the nudge task, and cannot be used in a control task"),
        (CONTROL_EXPERIMENT, EXPERIMENT, "trained in a control task.* cannot be used in the nudge task"),
    ],
)
def test_a_policy_is_refused_in_another_kind_of_task(trained_in, used_in, message):
    policy = cy.learn_policy(RecordingLearner(), ORACLE, trained_in, 4)
    with pytest.raises(cy.InputError, match=message):
        cy.evaluate(cy.Agent(cy.true_state, None, policy), used_in)


@pytest.mark.parametrize("learner", [RecordingLearner(), cy.PPO(hidden=2)], ids=["array", "module"])
def test_a_saved_policy_is_refused_with_another_belief_size_or_as_a_model(learner, tmp_path):
    cy.save_checkpoint(tmp_path / "policy.npz", cy.learn_policy(learner, ORACLE, EXPERIMENT, 4))
    policy = cy.load_checkpoint(tmp_path / "policy.npz").model(learner)
    with pytest.raises(cy.InputError, match="beliefs of size 4, but the estimator's have size 39"):
        cy.evaluate(cy.Agent(cy.raw_readings, None, policy), EXPERIMENT)
    with pytest.raises(cy.InputError, match="is a policy.*planner"):
        cy.evaluate(cy.Agent(cy.true_state, policy), EXPERIMENT)
