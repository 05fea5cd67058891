import copy
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import courtyard as cy
import courtyard.gym
from courtyard.policies.baselines import NoActions


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Courtyard-v0", "CourtyardMaze-v0", "CourtyardDock-v0"])
def test_passes_gymnasiums_checker(name):
    check_env(gymnasium.make(name, render_mode=None).unwrapped)


def test_options_select_the_evaluations_launches(small_experiment):
    env, outcomes = gymnasium.make("Courtyard-v0"), cy.evaluate(cy.Agent(), small_experiment).outcomes
    for index, outcome in enumerate(outcomes):
        env.reset(options=None if index else {"seed": small_experiment.seed})
        _, reward, terminated, _, info = env.step(np.array([outcome["nudge_x"], outcome["nudge_y"]]) / 3)
        assert terminated and reward == outcome["success"]
        np.testing.assert_allclose(info["miss"], outcome["real_miss"], atol=1e-3)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_seed_draws_no_evaluation_launch(mode):
    training = gymnasium.make_vec("Courtyard-v0", 4, mode).reset(seed=0)[0][:, 0, 1]
    vector = gymnasium.make_vec("Courtyard-v0", 4)
    evaluation = [vector.reset(options={"seed": seed})[0][:, 0, 1] for seed in range(4)]
    assert len(set(training)) == 4 and not np.isin(training, evaluation).any()


def test_the_vector_environment_truncates_and_resets_on_the_next_step():
    vector = gymnasium.make_vec("CourtyardDock-v0", 4, task=cy.ControlTask(max_steps=2), sigma=0)
    assert isinstance(vector.unwrapped, courtyard.gym.CourtyardVectorEnv)
    first, _ = vector.reset(options={"seed": 0})
    steps = [vector.step(np.zeros((4, 2))) for _ in range(3)]
    assert [step[3].all() for step in steps] == [False, True, False] and not any(step[2].any() for step in steps)
    assert [step[4]["launch"].tolist() for step in steps] == [[0, 1, 2, 3], [0, 1, 2, 3], [4, 5, 6, 7]]
    np.testing.assert_allclose(steps[2][0], vector.reset(options={"seed": 0, "launch": 4})[0], atol=1e-6)
    assert not np.isin(steps[2][0][:, 1], first[:, 1]).any()


def test_the_image_shows_the_ball_where_it_is():
    env = gymnasium.make("CourtyardMaze-v0", sigma=0, render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    rows, columns = np.nonzero((env.render() == (213, 94, 0)).all(axis=-1))
    np.testing.assert_allclose([columns.mean() / 64, 5 - rows.mean() / 64], observation[:2], atol=0.02)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_reset_mask_restarts_only_its_episodes(mode):
    masked, reference = (gymnasium.make_vec("CourtyardDock-v0", 4, mode, max_episode_steps=2) for _ in range(2))
    masked, actions = gymnasium.wrappers.vector.RecordEpisodeStatistics(masked), np.zeros((4, 2))
    for vector in (masked, reference):
        vector.reset(seed=0)
        before = vector.step(actions)[0]
    mask = np.array([True, False, False, False])
    after, info = masked.reset(options={"reset_mask": mask})
    assert (after != before).any(axis=1).tolist() == info["_launch"].tolist() == mask.tolist()
    observations, _, _, truncated, _ = masked.step(actions)
    np.testing.assert_array_equal(observations[1:], reference.step(actions)[0][1:])
    np.testing.assert_array_equal(truncated, ~mask)


def test_reset_mask_keeps_the_pending_autoreset_of_other_episodes():
    vector = gymnasium.make_vec("Courtyard-v0", 4)
    with pytest.raises(gymnasium.error.ResetNeeded):
        vector.reset(options={"reset_mask": [True, False, False, False]})
    vector.reset(options={"seed": 1})
    vector.step(np.zeros((4, 2)))
    assert vector.reset(options={"reset_mask": [False, True, False, False]})[1]["launch"].tolist() == [0, 4, 2, 3]
    _, _, terminated, _, info = vector.step(np.zeros((4, 2)))
    assert terminated.tolist() == [False, True, False, False] and info["launch"].tolist() == [5, 4, 6, 7]


@pytest.mark.parametrize("mask", [[True], [1, 0, 0, 0], [False] * 4, None])
def test_invalid_reset_mask_is_refused(mask):
    with pytest.raises(cy.InputError, match="reset_mask must be 4 booleans"):
        gymnasium.make_vec("Courtyard-v0", 4).reset(options={"reset_mask": mask})


def create_env(name, is_vector):
    return gymnasium.make_vec(name, 4) if is_vector else gymnasium.make(name)


@pytest.mark.parametrize("is_vector", [False, True])
@pytest.mark.parametrize("name", ["CartPole-v1", "Courtyard-v0"])
def test_np_random_decides_the_episodes_as_in_cartpole(name, is_vector):
    env = create_env(name, is_vector)
    first = env.reset(seed=5)[0].copy()
    snapshot = copy.deepcopy(env.np_random)
    second = env.reset()[0].copy()
    assert not np.array_equal(first, second)
    for generator, expected in [(np.random.default_rng(5), first), (snapshot, second)]:
        env.np_random = generator
        np.testing.assert_array_equal(env.reset()[0], expected)


@pytest.mark.parametrize("is_vector", [False, True])
def test_a_new_generator_ends_the_evaluation_launches(is_vector):
    env = create_env("Courtyard-v0", is_vector)
    expected, _ = env.reset(seed=5)
    env.reset(options={"seed": 1})
    env.np_random = np.random.default_rng(5)
    np.testing.assert_array_equal(env.reset()[0], expected)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_max_episode_steps_truncates_every_episode(mode):
    vector = gymnasium.make_vec("CourtyardDock-v0", 4, mode, max_episode_steps=2)
    launches = vector.reset(seed=0)[1]["launch"]
    steps = [vector.step(np.zeros((4, 2))) for _ in range(5)]
    assert [step[3].sum() for step in steps] == [0, 4, 0, 0, 4]
    assert [(step[4]["launch"] == launches).sum() for step in steps] == [4, 4, 0, 0, 0]
    assert all(step[4]["_launch"].all() for step in steps)


@pytest.mark.parametrize(("is_vector", "key"), [(False, "lauch"), (True, "lauch"), (False, "reset_mask")])
def test_unknown_option_is_refused(is_vector, key):
    with pytest.raises(cy.InputError, match=f"one of seed, launch.*, not '{key}'"):
        create_env("Courtyard-v0", is_vector).reset(options={key: 1})


@pytest.mark.filterwarnings("ignore:.*ERROR")  # Gymnasium repeats a worker's exception as warnings
@pytest.mark.parametrize(("mode", "key"), [("sync", "seed"), ("sync", "launch"), ("async", "seed")])
def test_sub_environments_refuse_to_play_the_same_launches(mode, key):
    vector = gymnasium.make_vec("Courtyard-v0", 2, mode)
    try:
        with pytest.raises(cy.InputError, match="same launches.*vector_entry_point"):
            vector.reset(options={key: 1})
    finally:
        vector.close(terminate=True)


@pytest.mark.parametrize(("name", "task"), [("Courtyard-v0", cy.Task()), ("CourtyardDock-v0", cy.DOCK)])
def test_dense_reward_is_the_return_of_an_evaluation(name, task):
    experiment = cy.Experiment(3, 1, 5, task=task)
    agent = cy.Agent(cy.true_state, None, NoActions())
    outcomes = cy.evaluate(agent, experiment).outcomes
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(name, dense_reward=True))
    for index, outcome in enumerate(outcomes):
        _, info = env.reset(options={"seed": 5, "launch": index})
        while "episode" not in info:
            *_, info = env.step(np.zeros(2))
        expected = -outcome["real_miss"] if name == "Courtyard-v0" else outcome["return"]
        np.testing.assert_allclose(info["episode"]["r"], expected, rtol=1e-3)


def test_dense_reward_changes_only_the_reward_and_is_zero_at_an_autoreset():
    steps = []
    for dense_reward in (False, True):
        vector = gymnasium.make_vec("Courtyard-v0", 256, dense_reward=dense_reward)
        vector.reset(seed=0)
        steps.append([vector.step(np.zeros((256, 2))) for _ in range(2)])
    (sparse, _), (dense, autoreset) = steps
    assert sparse[1].any()
    np.testing.assert_array_equal(dense[4]["is_success"], sparse[1])
    np.testing.assert_array_equal(dense[1], -sparse[4]["miss"])
    np.testing.assert_array_equal(autoreset[1], 0)
    with pytest.raises(cy.ArgumentError, match="dense_reward"):
        gymnasium.make("Courtyard-v0", dense_reward="yes")


@pytest.mark.training
def test_manuals_stable_baselines3_example_trains_and_pairs_launches(root):
    pytest.importorskip("stable_baselines3")
    [example] = re.findall(r"```py\n(.*?)```", (root / "docs/standard_environments.md").read_text(), re.DOTALL)
    exec(example, variables := {})

    untrained = cy.evaluate(cy.Agent(cy.true_state, None, NoActions()), variables["experiment"]).outcomes["success"]
    assert list(variables["wins"]) == ["ours", "PPO", "SAC"]
    assert {wins.shape for wins in variables["wins"].values()} == {untrained.shape}
    for name in ("ours", "PPO"):  # as the manual says, SAC does not beat no nudge within these trials
        assert variables["wins"][name].mean() > untrained.mean() + 0.05
