import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import courtyard as cy
import courtyard.gym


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
    vector = gymnasium.make_vec("Courtyard-v0", 4, mode)
    training = vector.reset(seed=0)[0][:, 0, 1]
    evaluation = [vector.reset(options={"seed": seed})[0][:, 0, 1] for seed in range(4)]
    assert len(set(training)) == 4 and not np.isin(training, evaluation).any()


def test_the_vector_environment_truncates_and_resets_on_the_next_step():
    vector = gymnasium.make_vec("CourtyardDock-v0", 4, task=cy.ControlTask(max_steps=2), sigma=0)
    assert isinstance(vector.unwrapped, courtyard.gym.CourtyardVectorEnv)
    first, _ = vector.reset(seed=0)
    steps = [vector.step(np.zeros((4, 2))) for _ in range(3)]
    assert [step[3].all() for step in steps] == [False, True, False] and not any(step[2].any() for step in steps)
    np.testing.assert_allclose(steps[2][0], vector.reset(seed=0, options={"launch": 4})[0], atol=1e-6)
    assert not np.isin(steps[2][0][:, 1], first[:, 1]).any()


def test_the_image_shows_the_ball_where_it_is():
    env = gymnasium.make("CourtyardMaze-v0", sigma=0, render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    rows, columns = np.nonzero((env.render() == (213, 94, 0)).all(axis=-1))
    np.testing.assert_allclose([columns.mean() / 64, 5 - rows.mean() / 64], observation[:2], atol=0.02)
