"""The evaluation of the nudge task as one pure function."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.backend import apply_precision
from courtyard._internal.validation import validate_integer, validate_sigma
from courtyard.agent import Agent
from courtyard.ball.launch import Launch
from courtyard.ball.nudge.evaluator import NudgeEvaluator, require_nudge_task
from courtyard.evaluation.evaluator import MAX_CHUNK_SIZE
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.protocols import Belief


class BatchResult(NamedTuple):
    """The result of `evaluate_batch`: JAX arrays over L launches, B budgets and K candidates.

    Attributes:
        success: The share of launches won at each of `experiment.budgets`, shape (B,).
        claimed: The mean claimed chance of success, shape (B,).
        imagined_miss: The mean of the finite imagined misses in metres, shape (B,).
        real_miss: The mean real miss in metres, shape (B,). It is NaN if a nudge was not finite.
        outcomes: The columns of `Result.outcomes` by name, each of shape (L,).
        launches: The true paths and the sensor's noise.
        beliefs: The estimator's beliefs.
        nudges: The nudges tried, shape (L, K, 2).
    """

    success: Array
    claimed: Array
    imagined_miss: Array
    real_miss: Array
    outcomes: dict[str, Any]
    launches: Launch
    beliefs: Belief
    nudges: Array


def evaluate_batch(agent: Agent, experiment: BaseExperiment, sigma: Scalar = 0.1) -> BatchResult:
    """Evaluate all launches of the nudge task at once, as a pure function that never waits on the host.

    Use it under `jax.jit`, and under `jax.vmap` over `sigma` or over any number or weight in `agent` or `experiment`.
    A traced value is not checked against its limits. A nudge outside the disc never succeeds.

    Args:
        agent: The agent.
        experiment: Up to 131,072 launches. Memory grows with launches times K.
        sigma: The sensor's standard deviation in metres.
    """
    require_nudge_task(experiment, "evaluate")
    count = validate_integer("experiment.launches", experiment.launches, 1, MAX_CHUNK_SIZE)
    bound = agent.bind(experiment.create_problem(validate_sigma(sigma)))
    evaluator = NudgeEvaluator(experiment, transform=lambda stage: stage)
    with apply_precision():
        chunk = evaluator.draw_chunk(jnp.arange(count, dtype=jnp.int32))
        beliefs, searches = evaluator.decide(chunk, bound)
        measurement = evaluator.measure(chunk, bound, beliefs, searches, count)
    sums, outcomes = measurement.compute_sums(), measurement.get_outcomes()
    return BatchResult(
        success=sums["success"] / count,
        claimed=sums["claimed"] / (count if measurement.has_predictions else jnp.nan),
        imagined_miss=sums["imagined_miss"] / sums["imagined_count"],
        real_miss=sums["real_miss"] / jnp.where(jnp.isfinite(measurement.execution.max_nudge_norm), count, jnp.nan),
        outcomes={name: jnp.full(count, jnp.nan) if values is None else values for name, values in outcomes.items()},
        launches=chunk.batch.launches,
        beliefs=beliefs,
        nudges=searches.traces.nudges,
    )
