import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard.ball import posts
from courtyard.ball.physics import apply_impulse
from courtyard.ball.rollout import sample_jolt_noise, simulate_ending_fast, simulate_path
from courtyard.ball.world import validate_world


def sample_states(count, speed):
    return np.random.default_rng(0).uniform([0.1, 0.1, -speed, -speed], [7.9, 4.9, speed, speed], (count, 4))


@jax.jit
def simulate_paths(states, world):
    return jax.vmap(lambda state: simulate_path(state, world, None, 81))(states)


class TestAgainstIndependentSimulator(chex.TestCase):
    @pytest.fixture(autouse=True)
    def load_cases(self, data):
        self.cases = [(case, validate_world(cy.World(**case["world"]))) for case in data("step_cases")]

    @chex.variants(with_jit=True, without_jit=True)
    def test_one_step(self):
        for case, world in self.cases:
            state = self.variant(cy.step)(jnp.array(case["state"]), world, jnp.array(case["nudge"]))
            np.testing.assert_allclose(state, case["after_1_step"], atol=1e-5, err_msg=case["what"])

    def test_81_steps(self):
        @jax.jit
        def simulate(state, nudge, world):
            state = apply_impulse(state, nudge)
            return simulate_path(state, world, None, 81)[-1], simulate_ending_fast(state, world, None, 81)

        for case, world in self.cases:
            state, ending = simulate(jnp.array(case["state"]), jnp.array(case["nudge"]), world)
            np.testing.assert_allclose(state, case["after_81_steps"], atol=3e-4, err_msg=case["what"])
            np.testing.assert_allclose(ending, case["after_81_steps"][:2], atol=3e-4, err_msg=case["what"])


@pytest.mark.parametrize("world", [cy.World(), cy.World(0.0, 1.0), cy.World(posts=((4.0, 2.5, 0.5),))])
def test_a_coasting_ball_never_speeds_up_or_leaves_the_floor(world):
    paths = np.array(simulate_paths(sample_states(300, 6), world))
    assert (np.diff(np.linalg.norm(paths[..., 2:], axis=-1)) <= 1e-5).all()
    assert (paths[..., :2] >= 0.1 - 1e-6).all() and (paths[..., :2] <= np.array([7.9, 4.9]) + 1e-6).all()


@pytest.mark.parametrize("jolt", [None, 0.05, 10.0])
def test_merged_substeps_agree_with_single_substeps(jolt):
    @jax.jit
    def measure_errors(states, world):
        noise = sample_jolt_noise(world, jax.random.key(0), 20)
        endings = jax.vmap(lambda state: simulate_ending_fast(state, world, noise, 20))(states)
        return jnp.abs(endings - jax.vmap(lambda state: simulate_path(state, world, noise, 20))(states)[:, -1, :2])

    for speed, offset in ((3, 0), (45, 0), (400, 0), (3, 1), (3, 50)):
        states = sample_states(1000, speed)
        states[:, :2] += offset * np.random.default_rng(1).normal(size=(1000, 2))
        for friction, restitution in ((0.35, 0.9), (0.0, 1.0), (5.0, 0.0), (1000.0, 0.5)):
            errors = measure_errors(states, cy.World(friction, restitution, jolt=jolt))
            assert np.quantile(errors, 0.99) < 1e-4 * speed, (speed, offset, friction)
            # Rounding can move a contact by one sub-step of 0.02 s, of whose travel the bounce takes a part away.
            assert errors.max() < (1e-4 + 0.02 * (1 - restitution)) * speed, (speed, offset, friction)


def test_skipping_distant_posts_changes_nothing():
    table = jnp.array(np.random.default_rng(2).uniform([0, 0, 0], [8, 5, 0.8], (64, 3)))  # many overlap
    balls = tuple(jnp.array(sample_states(2000, 4).T))
    skipped, visited = (
        np.array(jax.jit(jax.vmap(function, (0, None)))(balls, table))
        for function in (posts._visit_touching_posts, posts._visit_every_post)
    )
    assert (skipped != np.array(balls)).any(axis=0).mean() > 0.5
    np.testing.assert_allclose(skipped, visited, atol=1e-3)


@pytest.mark.parametrize("world", [cy.World(0.0), cy.World(0.35), cy.World(posts=((1.8, 2.4, 0.2),))])
def test_gradient_in_friction_matches_a_finite_difference(world):
    @jax.jit
    def compute_x(friction):
        return simulate_ending_fast(jnp.array([1, 2, 0.5, 0.1]), world._replace(friction=friction), None, 12)[0]

    expected = (compute_x(world.friction + 0.01) - compute_x(world.friction - 0.01)) / 0.02
    np.testing.assert_allclose(jax.grad(compute_x)(world.friction), expected, rtol=0.01)


@pytest.mark.parametrize(
    "arguments", [{"state": jnp.ones((4, 4))}, {"nudge": jnp.ones((2, 2))}, {"noise": jnp.ones(3)}]
)
def test_step_refuses_a_batch(arguments):
    with pytest.raises(cy.InputError, match=f"{next(iter(arguments))} must have shape"):
        cy.step(**{"state": jnp.ones(4), "world": cy.World()} | arguments)


def test_step_jolts_from_a_key_and_refuses_to_omit_the_jolt():
    state, world = jnp.array([4, 2.5, 0, 0]), cy.World(jolt=0.5)
    with pytest.raises(cy.InputError, match="needs key= or noise="):
        cy.step(state, world)
    states = jax.jit(jax.vmap(lambda key: cy.step(state, world, key=key)))(jax.random.split(jax.random.key(0), 4000))
    np.testing.assert_allclose(np.cov(states[:, 2:].T), 0.25 * np.eye(2), atol=0.02)


def test_jolts_are_independent_across_steps():
    world = cy.World(0.0, jolt=0.1)

    def simulate(key):
        return simulate_path(jnp.array([4, 2.5, 0, 0]), world, sample_jolt_noise(world, key, 4), 4)[-1, 2:]

    velocities = jax.jit(jax.vmap(simulate))(jax.random.split(jax.random.key(0), 4000))
    np.testing.assert_allclose(np.cov(velocities.T), 0.04 * np.eye(2), atol=0.003)
