import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard._internal import backend


@pytest.mark.parametrize(("chosen", "expected"), [(None, "highest"), ("bfloat16", "bfloat16")])
def test_the_callers_matmul_precision_wins_over_the_platforms(chosen, expected, monkeypatch):
    class Reached(Exception):
        pass

    def estimator(readings, known, key):
        raise Reached(jax.config.jax_default_matmul_precision)

    monkeypatch.setattr(backend, "CPU", backend.CPU._replace(precision="highest"))
    with jax.default_matmul_precision(chosen), pytest.raises(Reached, match=expected):
        cy.evaluate(cy.Agent(estimator), cy.Experiment(2, 1, task=cy.Task(nudge_step=1), chunk=1))


def test_the_tuning_follows_the_default_device(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert backend.get_tuning() is backend.GPU
    with jax.default_device(jax.devices("cpu")[0]):
        assert backend.get_tuning() is backend.CPU


@pytest.mark.parametrize("implementation", ["philox2x32", "philox4x32", "rbg"])
def test_any_type_of_key_starts_an_episode_and_draws_a_jolt(implementation):
    @jax.jit
    @jax.vmap
    def draw(key):
        state = cy.Environment(task=cy.DOCK).reset(key)[0].ball
        return jnp.append(state[1], cy.step(jnp.ones(4), cy.World(jolt=0.1), key=key)[2:])

    values = draw(jax.random.split(jax.random.key(0, impl=implementation), 8))
    assert np.isfinite(values).all() and len(np.unique(values)) == values.size
