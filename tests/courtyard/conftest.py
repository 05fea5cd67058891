import contextlib

import jax
import numpy as np
import pytest

import courtyard as cy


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
