import contextlib
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


class GridState(NamedTuple):
    levels: jax.Array
    step_count: jax.Array


class Grid(eqx.Module):
    """A linear-Gaussian environment: steer four levels to 1. It terminates after `duration` steps."""

    gain: float = 1.0
    process_sigma: float = 0.02
    sensor_sigma: float = 0.05
    duration: float = 100.0
    max_steps = 8
    action_space = cy.Box(-0.5, 1.0, (2, 2))

    def reset(self, key):
        return GridState(0.3 * jax.random.normal(key, (2, 2)), 0)

    def step(self, state, action, key):
        levels = 0.9 * state.levels + self.gain * action + self.process_sigma * jax.random.normal(key, (2, 2))
        step_count = state.step_count + 1
        return GridState(levels, step_count), -jnp.mean((levels - 1) ** 2), step_count >= self.duration

    def observe(self, state, key):
        levels = state.levels + self.sensor_sigma * jax.random.normal(key, (2, 2))
        return {"top": levels[0], "bottom": levels[1]}

    def log_likelihood(self, observation, state):
        levels = jnp.stack([observation["top"], observation["bottom"]])
        return jax.scipy.stats.norm.logpdf(levels, state.levels, self.sensor_sigma).sum()


class RangeBearingSensor(eqx.Module):
    """The distance in metres and the angle in radians from (-0.5, -0.5)."""

    range_sigma: float = 0.1
    bearing_sigma: float = 0.03

    def observe(self, state, known, key):
        (x, y), noise = state[:2] + 0.5, jax.random.normal(key, (2,))
        return {
            "range": jnp.hypot(x, y) + self.range_sigma * noise[0],
            "bearing": jnp.arctan2(y, x) + self.bearing_sigma * noise[1],
        }

    def log_likelihood(self, observation, state, known):
        (x, y), logpdf = state[:2] + 0.5, jax.scipy.stats.norm.logpdf
        range_term = logpdf(observation["range"], jnp.hypot(x, y), self.range_sigma)
        return range_term + logpdf(observation["bearing"], jnp.arctan2(y, x), self.bearing_sigma)


@pytest.fixture(scope="session")
def create_grid():
    """Returns a function that creates a `Grid` with other members, given by name."""
    return lambda **members: type("Grid", (Grid,), members)()


@pytest.fixture(scope="session")
def grid_experiment():
    """Tests in a user's environment share these sizes, and so their compiled code."""
    return cy.Experiment(24, 64, 7, environment=Grid())


@pytest.fixture(scope="session")
def grid_agent():
    return cy.Agent(cy.true_state, mpc=cy.MPC(2, max_noise=1))


@pytest.fixture(scope="session")
def idle_return(grid_experiment):
    """The mean return of the zero action, about -8."""
    return cy.evaluate_control_baselines(grid_experiment)["nothing"].curve.mean_return[0]


@pytest.fixture(scope="session")
def range_bearing_sensor():
    return RangeBearingSensor()


@pytest.fixture(scope="session")
def draw_chunk():
    return lambda experiment: experiment.evaluator.draw_chunk(np.arange(experiment.launches, dtype=np.int32))


@pytest.fixture(scope="session")
def small_experiment():
    """The sizes of the pinned cases, so that tests share compiled code."""
    return cy.Experiment(24, 48, 11)


@pytest.fixture(scope="session")
def forbid_compilation():
    """Returns a context manager that fails if anything is compiled, or loaded from the persistent cache, inside it."""
    compiled = []

    def record(event, duration, **details):
        if event == "/jax/core/compile/backend_compile_duration":
            compiled.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(record)
    jax.jit(lambda: 1)()
    assert compiled, "JAX has renamed the event"

    @contextlib.contextmanager
    def forbid():
        compiled.clear()
        yield
        assert not compiled

    return forbid
