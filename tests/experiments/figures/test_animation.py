import sys

import pytest
from PIL import Image

from experiments import animate


@pytest.fixture
def run_animate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["animate", *arguments])
        animate.main()

    return run_command


@pytest.mark.slow
def test_animation_of_a_launch_has_a_frame_per_step(run_animate):
    run_animate("ball.gif")
    with Image.open("ball.gif") as image:
        assert image.n_frames > 81


def test_launch_out_of_range_is_refused(run_animate):
    with pytest.raises(SystemExit, match="launch must be"):
        run_animate("--launch", "60")


@pytest.mark.slow
def test_animation_of_an_episode_has_a_frame_per_decision(run_animate):
    run_animate("task=maze", "episode.gif", "horizon=4", "--k", "4", "task.max_steps=6")
    with Image.open("episode.gif") as image:
        assert image.n_frames == 7


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=ending_net", "not trained"),
        ("planner=[cem,mppi]", "2 settings"),
        ("environment=pendulum", "environment=pendulum"),
    ],
)
def test_overrides_must_select_one_usable_setting(run_animate, override, message):
    with pytest.raises(SystemExit, match=message):
        run_animate(override)
