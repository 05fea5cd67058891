"""The nudge task on one chunk of launches: the stages in order, for the pure core and for the streaming loop."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.backend import get_tuning, jit
from courtyard._internal.rng import Draws
from courtyard._internal.validation import validate_integer, validate_sigma
from courtyard.agent import Agent
from courtyard.decision.estimation import BeliefError, is_latent
from courtyard.ball.nudge.search import is_policy
from courtyard.experiment import Experiment
from courtyard.ball.launch import Launch
from courtyard.ball.task import Task
from courtyard.errors import ArgumentError
from courtyard.evaluation import execution, stages
from courtyard.evaluation.accumulator import SettingResult, Totals, create_outcomes
from courtyard.ball.nudge.fixed_point import MAX_TERM_COUNT, sum_exactly
from courtyard.protocols import Belief
from courtyard.protocols.checks import create_contract_error

compile_stage = functools.cache(jit)


class BatchResult(NamedTuple):
    """The result of `evaluate_batch`: JAX arrays over L launches, B budgets and K candidates.

    Attributes:
        success: The share of launches won at each of `experiment.budgets`, shape (B,).
        claimed: The mean claimed chance of success, shape (B,).
        imagined_miss: The mean of the finite imagined misses in metres, shape (B,).
        real_miss: The mean real miss in metres, shape (B,).
        outcomes: The columns of `Result.outcomes` by name, each of shape (L,).
        launches: The true paths and the sensor's noise.
        beliefs: The estimator's beliefs.
        nudges: The nudges tried, shape (L, K, 2).
    """

    success: Array
    claimed: Array
    imagined_miss: Array
    real_miss: Array
    outcomes: dict[str, Array]
    launches: Launch
    beliefs: Belief
    nudges: Array


class Measurement(NamedTuple):
    """One setting's results on one chunk: all that leaves the device."""

    totals: execution.PickTotals
    claims: execution.PickTotals | None  # from the beliefs' samples; they replace those in `totals`
    errors: BeliefError
    max_nudge_norm: Array
    model_steps: Array

    def compute_sums(self) -> dict[str, Any]:
        """Return the sums over launches at each budget, by name."""
        sums = dict(zip(execution.SUM_COLUMNS, self.totals.compute_sums(), strict=True))
        return sums if self.claims is None else sums | {"claimed": self.claims.compute_sums()[0]}

    def get_outcomes(self) -> dict[str, Any]:
        """Return the columns of `Result.outcomes`, by name."""
        columns = dict(zip(execution.OUTCOME_COLUMNS, self.totals.outcomes, strict=True)) | self.errors._asdict()
        columns["success"] = columns["success"] > 0
        return columns if self.claims is None else columns | {"claimed": self.claims.outcomes[0]}


class DrawnChunk:
    """One chunk's launches and candidates, which all settings share.

    `transform` is applied to each stage. By default it compiles them one by one.
    """

    def __init__(
        self, experiment: Experiment, indices: Any, draws: Draws | None = None, transform: Callable = compile_stage
    ) -> None:
        assert isinstance(experiment.task, Task)
        self.experiment, self.task, self.transform = experiment, experiment.task, transform
        draws = experiment.draws if draws is None else draws
        self.batch = transform(stages.draw_batch)(draws, indices, experiment.world, self.task)
        self.candidates = transform(stages.draw_candidates)(draws, indices, self.task.max_nudge, experiment.budgets[-1])

    def decide(self, agent: Agent, sigma: Scalar) -> tuple[stages.Estimates, stages.Searches]:
        """Estimate each state, and search for a nudge."""
        world, batch, run = self.experiment.world, self.batch, self.transform
        known = agent.get_known(world, self.task, sigma)
        reviser = agent.model if hasattr(agent.model, "revise_belief") else None
        estimates = run(stages.estimate_beliefs)(agent.get_estimator(), agent.score, reviser, batch, world, known)
        if is_policy(agent.planner):
            k = self.experiment.budgets[-1]
            return estimates, run(stages.apply_policies)(agent.planner, estimates.beliefs, known, batch, k)
        components = agent.model, agent.planner, agent.score
        return estimates, run(stages.search_nudges)(
            *components, estimates.planning_states, known, self.candidates, batch
        )

    def select_nudges(self, agent: Agent, sigma: Scalar) -> Array:
        """Return each launch's pick at the largest budget."""
        return self.transform(stages.select_best_nudges)(self.decide(agent, sigma)[1])

    def measure(
        self, agent: Agent, sigma: Scalar, beliefs: Belief, searches: stages.Searches, launch_count: int
    ) -> Measurement:
        """Measure the beliefs and the picks of the first `launch_count` launches."""
        world, batch, run, estimator = self.experiment.world, self.batch, self.transform, agent.get_estimator()
        known, budgets = agent.get_known(world, self.task, sigma), frozenset(self.experiment.budgets)  # one static leaf
        errors = run(stages.measure_beliefs)(estimator if is_latent(estimator) else None, beliefs, batch)
        index, totals, max_nudge_norm = run(execution.execute_picks)(
            agent.model, beliefs.mean, searches, batch, world, known, budgets, np.int32(launch_count)
        )
        claims = None
        if agent.model is not None and beliefs.samples.shape[1] > 1:
            claims = run(execution.predict_claims)(
                agent.model, beliefs.samples, searches.nudges, index, batch.keys.claim, known, len(budgets)
            )
        return Measurement(totals, claims, errors, max_nudge_norm, searches.model_steps)

    def dispatch(self, agent: Agent, sigma: Scalar, launch_count: int) -> Measurement:
        """Start all stages, and return the device arrays that `summarise` needs."""
        estimates, searches = self.decide(agent, sigma)
        return self.measure(agent, sigma, estimates.beliefs, searches, launch_count)

    def summarise(self, agent: Agent, fetched: Measurement, launch_count: int) -> SettingResult:
        """Turn the fetched result of `dispatch` into totals and outcomes."""
        if not execution.is_legal(fetched.max_nudge_norm, self.task):
            norm, limit = fetched.max_nudge_norm, self.task.max_nudge
            raise create_contract_error(
                "planner", f"a nudge of norm {norm:.3g}, above max_nudge={limit:g}. Apply search.clip"
            )
        sums, columns = fetched.compute_sums(), fetched.get_outcomes()
        columns = {name: values[:launch_count] for name, values in columns.items()}
        columns["velocity_error"] = np.where(np.isinf(columns["velocity_error"]), np.nan, columns["velocity_error"])
        if agent.model is None:
            sums["claimed"] = sums["imagined_count"] = np.nan
            columns["claimed"] = columns["imagined_miss"] = np.full(launch_count, np.nan, np.float32)
        totals = Totals(
            **sums,
            steps=launch_count * self.task.max_steps,
            timed_count=launch_count,
            replayed_count=launch_count,
            covered=columns["covered"].sum(),
            position_error=sum_exactly(columns["position_error"]),
            velocity_error=sum_exactly(columns["velocity_error"]),
            model_steps=launch_count * float(fetched.model_steps) * np.array(self.experiment.budgets),
            decision_count=launch_count,
        )
        return SettingResult(totals, create_outcomes(**columns), np.empty(0))


def evaluate_batch(agent: Agent, experiment: Experiment, sigma: Scalar = 0.1) -> BatchResult:
    """Evaluate all launches of the nudge task at once, as a pure function that never waits on the host.

    Use it under `jax.jit`, and under `jax.vmap` over `sigma` or over any number or weight in `agent` or `experiment`.
    A traced value is not checked against its limits. A nudge outside the disc never succeeds.

    Args:
        agent: The agent.
        experiment: Up to 131,072 launches. Memory grows with launches times K.
        sigma: The sensor's standard deviation in metres.
    """
    if not isinstance(experiment.task, Task):
        raise ArgumentError("experiment.task", experiment.task, "the nudge task")
    count = validate_integer("experiment.launches", experiment.launches, 1, MAX_TERM_COUNT)
    sigma = validate_sigma(sigma)
    agent.validate_support(experiment.world, experiment.task)
    with jax.default_matmul_precision(get_tuning().precision):
        chunk = DrawnChunk(experiment, jnp.arange(count, dtype=jnp.int32), transform=lambda stage: stage)
        estimates, searches = chunk.decide(agent, sigma)
        measurement = chunk.measure(agent, sigma, estimates.beliefs, searches, count)
    sums = measurement.compute_sums()
    return BatchResult(
        success=sums["success"] / count,
        claimed=sums["claimed"] / (jnp.nan if agent.model is None else count),
        imagined_miss=sums["imagined_miss"] / sums["imagined_count"],
        real_miss=sums["real_miss"] / count,
        outcomes=measurement.get_outcomes(),
        launches=chunk.batch.launches,
        beliefs=estimates.beliefs,
        nudges=searches.nudges,
    )
