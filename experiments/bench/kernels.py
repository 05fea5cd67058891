"""Our kernels and whole evaluations beside the baselines, on the same sizes and taking turns."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

import courtyard as cy
from courtyard._internal.backend import get_tuning, jit
from courtyard.ball.nudge.prediction import bind_model
from courtyard.ball.problem import Courtyard
from courtyard.decision.roles import resolve_model
from experiments.bench import plain

REFERENCE_LAUNCHES = 60  # NumPy is timed, and answers are checked, on at most this many
PLAIN = ("plain JAX, scalars", "plain JAX, vectors")
MODELS = {"simulator": cy.simulator, "closed_form": cy.closed_form}
SLOW_WORLDS = {"jolt=0.05": cy.World(jolt=0.05), "11 posts": cy.MAZE_WORLD}


class Timing(NamedTuple):
    """One row of the benchmark. `agrees` is None for a row that has no reference."""

    compile_seconds: float
    nanoseconds_per_candidate: float
    agrees: bool | None


def time_kernels(launches: int, k: int, seconds: float) -> dict[str, Timing]:
    """Time each kernel and each evaluation of `launches` × `k` candidates, for about `seconds` in all."""
    random = np.random.default_rng(0)
    states = ([3, 2.5, 1.6, 0] + 0.3 * random.standard_normal((launches, 4), np.float32)).astype(np.float32)
    nudges = 4 * random.random((launches, k, 2), np.float32) - 2
    inputs, known = jax.device_put((states, nudges)), jax.device_put(cy.Known(cy.World(), cy.Task(), 0.1))
    calls: dict[str, tuple[Callable[[], Any], int]] = {
        PLAIN[0]: (partial(plain.create_kernel(plain.step_scalars), *inputs), launches),
        PLAIN[1]: (partial(plain.create_kernel(plain.step_vectors), *inputs), launches),
        **{
            name: (
                partial(_compute_misses, resolve_model(known.specialize(model)), inputs[0], inputs[1], known),
                launches,
            )
            for name, model in MODELS.items()
        },
        **{f"evaluate, {name}": _bind_evaluation(model, cy.World(), launches, k) for name, model in MODELS.items()},
    }
    for name, world in SLOW_WORLDS.items():
        calls[f"evaluate, {name}"] = _bind_evaluation(cy.simulator, world, min(launches, get_tuning().launches // 4), k)

    checked = np.s_[:REFERENCE_LAUNCHES, :512]
    numpy_seconds, reference = _time_call(partial(plain.compute_numpy_misses, states[checked[0]], nudges[checked]))
    first_calls = {name: _time_call(call) for name, (call, _) in calls.items()}
    times: dict[str, list[float]] = {name: [] for name in calls}
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(times[PLAIN[0]]) < 3:
        for name, (call, _) in calls.items():
            times[name] += [
                _time_call(call)[0] for _ in range(5 if name in (*PLAIN, *MODELS) and launches <= 1000 else 1)
            ]

    timings = {"NumPy, float64": Timing(0, 1e9 * numpy_seconds / reference.size, None)}
    for name, (first_seconds, answer) in first_calls.items():
        median = statistics.median(times[name])
        agrees = None if answer is None else is_close(np.asarray(answer[checked]), reference)
        timings[name] = Timing(max(first_seconds - median, 0), 1e9 * median / (calls[name][1] * k), agrees)
    return timings


def is_close(answer: np.ndarray, reference: np.ndarray) -> bool:
    """Allow for rounding, which can move a wall contact by one sub-step and so a rare ending by a centimetre."""
    error = np.abs(answer - reference)
    return bool((error < 1e-3).mean() >= 0.999 and error.max() < 0.02)


@jit
def _compute_misses(model: Any, states: Array, nudges: Array, known: Courtyard) -> Array:
    """Return the cost that `planner=shooting score=miss` evaluates, with every constant traced."""

    def compute_miss(state: Array, nudge: Array) -> Array:
        return cy.miss(bind_model(model, state[None], known, jax.random.key(0), in_bulk=True)(nudge), known.task)

    return jax.vmap(jax.vmap(compute_miss, (None, 0)))(states, nudges)


def _bind_evaluation(model: Any, world: cy.World, launches: int, k: int) -> tuple[Callable[[], None], int]:
    def evaluate() -> None:
        cy.evaluate(cy.Agent(cy.two_readings, model), cy.Experiment(launches, k, seed=1, world=world))

    return evaluate, launches


def _time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(function())
    return time.perf_counter() - start, result
