from dataclasses import replace

import jax
import numpy as np
import pytest

import courtyard as cy

THIN_POST = ((4, 2.5, 0.05),)


@pytest.mark.parametrize(
    ("world", "task", "limit"),
    [
        (cy.World(posts=THIN_POST), cy.Task(max_nudge=7), "7.5 m/s"),
        (cy.World(posts=THIN_POST), cy.Task(launcher=cy.Launcher(speed=(10, 10))), "7.5 m/s"),
        (cy.World(posts=THIN_POST, wind=(5, 0)), cy.Task(), "7.5 m/s"),
        (cy.World(posts=THIN_POST, jolt=1), cy.Task(), "7.5 m/s"),
        (cy.World(posts=THIN_POST), cy.DOCK, "7.5 m/s"),
        (cy.World(0, 1), cy.Task(max_nudge=1000), "240 m/s"),
    ],
)
def test_settings_that_allow_tunnelling_are_refused(world, task, limit):
    for create in (cy.Experiment, cy.Environment):
        with pytest.raises(cy.InputError, match=f"limit of {limit}"):
            create(world=world, task=task)


def test_training_nudges_count_towards_the_speed_limit():
    with pytest.raises(cy.InputError, match="limit of 7.5 m/s"):
        cy.collect_trials(5, cy.Experiment(world=cy.World(posts=THIN_POST)), max_nudge=10)


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: cy.Experiment(k=0), "k must be"),
        (lambda: cy.Experiment(world=cy.World(posts=[[1, 1, 0.1]] * 65)), "at most 64 posts"),
        (lambda: cy.Experiment(world=cy.World(curtain=(3, 2))), "world.curtain must be"),
        (lambda: cy.Task(goal=(9, 2)), "goal must be"),
        (lambda: replace(cy.MAZE, max_steps=0), "max_steps must be"),
        (lambda: cy.Launcher(y=(3, 1)), "y must be"),
        (lambda: cy.CEM(elites=17), "elites must be"),
    ],
)
def test_errors_name_the_python_argument(create, message):
    with pytest.raises(cy.ArgumentError, match=message):
        create()


def test_the_default_launcher_gives_the_published_prior():
    np.testing.assert_allclose(cy.Launcher().get_prior(), [[0.5, 2.5, 2.46, 0], [0.05, 0.87, 0.29, 0.43]], atol=1e-6)


def test_another_launchers_prior_matches_its_starts():
    launcher = cy.Launcher(x=(1, 3), y=(2, 2.5), speed=(1, 4), direction=(0.5, 2))
    reset = jax.jit(jax.vmap(cy.Environment(task=cy.ControlTask(launcher=launcher)).reset))
    starts = reset(jax.random.split(jax.random.key(0), 20_000))[0].ball
    np.testing.assert_allclose(launcher.get_prior(), [starts.mean(axis=0), starts.std(axis=0)], atol=0.025)
    assert abs(np.corrcoef(starts[:, 0], starts[:, 1])[0, 1]) < 0.03


@pytest.mark.parametrize("task", [cy.Task(), cy.DOCK], ids=["nudge", "dock"])
@pytest.mark.parametrize(("post", "name"), [((6.6, 2.4, 0.3), "task.goal"), ((0.6, 2, 0.3), "task.launcher")])
def test_a_goal_or_a_start_inside_a_post_is_refused(task, post, name):
    for create in (cy.Experiment, cy.Environment):
        with pytest.raises(cy.InputError, match=rf"{name}.* inside world.posts\[0\]"):
            create(world=cy.World(posts=(post,)), task=task)


@pytest.mark.parametrize("options", [{"task": cy.DOCK}, {"world": cy.World(0.1)}])
def test_an_environment_excludes_the_courtyards_settings(options, grid_experiment):
    with pytest.raises(cy.InputError, match="cannot be set with environment"):
        replace(grid_experiment, **options)
