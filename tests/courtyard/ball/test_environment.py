import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


def run_episodes(environment, select_action, step_count, episode_count):
    def run(key):
        def take_step(state, key):
            state, time_step = environment.step(state, select_action(state, key))
            return state, (state.ball, time_step)

        return jax.lax.scan(take_step, environment.reset(key)[0], jax.random.split(key, step_count))[1]

    return jax.device_get(jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), episode_count)))


def test_no_episode_passes_through_the_wall_of_posts():
    def accelerate(state, key):
        """Pump energy in along x, and steer away from the gap."""
        return jnp.array(
            [jnp.where(state.ball[2] < 0, -1.0, 1.0), 0.2 * (1.5 - state.ball[1])]
        ) + 0.2 * jax.random.normal(key, (2,))

    balls, _ = run_episodes(cy.Environment(cy.MAZE_WORLD, cy.MAZE), accelerate, 160, 2000)
    before, after = balls[:, :-1].reshape(-1, 4), balls[:, 1:].reshape(-1, 4)
    crossed = (before[:, 0] < 4) != (after[:, 0] < 4)
    assert np.linalg.norm(before[before[:, 0] < 4, 2:], axis=1).max() > 8 and crossed.any()
    assert (np.maximum(before[crossed, 1], after[crossed, 1]) > 3.9).all()


def test_docking_terminates_and_the_step_limit_truncates():
    def steer(state, key):
        return jnp.array(cy.DOCK.goal) - state.ball[:2] - state.ball[2:]

    balls, steered = run_episodes(cy.Environment(task=cy.DOCK), steer, 160, 50)
    docked = (np.hypot(*(balls[..., :2] - cy.DOCK.goal).T) < 0.5) & (np.hypot(*balls[..., 2:].T) <= 0.5)
    np.testing.assert_array_equal(steered.terminated, docked.T)
    assert steered.terminated[:, -1].all() and not steered.truncated.any() and (steered.reward == docked.T).all()
    _, idle = run_episodes(cy.Environment(cy.MAZE_WORLD, cy.MAZE), lambda state, key: jnp.zeros(2), 160, 50)
    assert idle.truncated[:, -1].all() and not idle.truncated[:, :-1].any() and not idle.terminated.any()


@pytest.mark.parametrize("task", [cy.Task(), cy.DOCK])
def test_an_action_is_scaled_down_to_the_limit(task):
    environment = cy.Environment(task=task)
    state, _ = jax.jit(environment.reset)(jax.random.key(0))
    step = jax.jit(environment.step)
    huge, largest = (step(state, jnp.array([0, size]))[0].ball for size in (100.0, task.max_action))
    np.testing.assert_allclose(huge, largest, atol=1e-4)
