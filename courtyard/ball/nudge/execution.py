"""The last stages of a single decision: the outcome of each nudge that is the best at some budget."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import Tree, compute_norm
from courtyard._internal.trees import count_rows, get_rows
from courtyard.ball.nudge.fixed_point import from_digits, to_digits
from courtyard.ball.nudge.prediction import PROCESS_NOISE_SAMPLE_COUNT
from courtyard.ball.nudge.running_best import BestCandidates, PickIndex, fold_picks, index_picks
from courtyard.ball.nudge.search import CLAIM_SAMPLE_COUNT, predict_outcome, predict_success
from courtyard.ball.nudge.stages import Batch, execute_nudges
from courtyard.ball.problem import Courtyard
from courtyard.ball.task import Task
from courtyard.decision.world_model import WorldModel
from courtyard.evaluation.episode_metrics import MAX_PREDICTED_VALUE
from courtyard.protocols import Trace

SUM_COLUMNS = ("claimed", "success", "imagined_miss", "imagined_count", "real_miss", "squared_miss")
OUTCOME_COLUMNS = ("nudge_x", "nudge_y", "claimed", "imagined_miss", "real_miss", "success")


class PickTotals(NamedTuple):
    """Values of a chunk's picks, in columns."""

    increments: Array  # fixed-point digits, by budget and column; their running sum is the sum over launches
    outcomes: Array  # by column and launch, at the largest budget

    @classmethod
    def create_empty(cls, budget_count: int, sum_count: int, outcome_count: int, chunk_size: int) -> PickTotals:
        """Return the totals of no picks."""
        return cls(jnp.zeros((budget_count, sum_count, 3), jnp.int32), jnp.zeros((outcome_count, chunk_size)))

    def add(self, picks: BestCandidates, terms: list[Array], outcomes: list[Array]) -> PickTotals:
        """Count each pick's `terms` at its budgets, and keep its `outcomes` if it stands at the largest."""
        is_final = (picks.start_index < picks.stop_index) & (picks.stop_index == len(self.increments))
        rows = jnp.where(is_final, picks.launch, self.outcomes.shape[1])
        return PickTotals(
            _add_to_ranges(self.increments, picks.start_index, picks.stop_index, to_digits(jnp.stack(terms, axis=1))),
            self.outcomes.at[:, rows].set(jnp.stack(outcomes), mode="drop"),
        )

    def compute_sums(self) -> Any:
        """Return the sums over launches, by column and budget. Works on JAX and on NumPy arrays."""
        return from_digits(self.increments.cumsum(axis=0)).T


class Execution(NamedTuple):
    """The result of `execute_picks`."""

    totals: PickTotals  # `SUM_COLUMNS` and `OUTCOME_COLUMNS`
    unimagined: Array  # by budget, the increments of the launches with a NaN cost or with no prediction for their pick
    max_nudge_norm: Array


def execute_picks(
    model: WorldModel | None,
    states: Tree,
    traces: Trace,
    batch: Batch,
    problem: Courtyard,
    known: Courtyard,
    budgets: frozenset[int],
    launch_count: ArrayLike,
) -> tuple[PickIndex, Execution]:
    """Predict from `states` and really try each pick of the first `launch_count` launches."""
    task, (chunk_size, k), ordered_budgets = known.task, traces.costs.shape, tuple(sorted(budgets))
    index = index_picks(traces.costs, ordered_budgets, launch_count)
    first_nan = jnp.where(jnp.isnan(traces.costs), jnp.arange(k), k).min(axis=1)
    nan_budget_index = (jnp.array(ordered_budgets) <= first_nan[:, None]).sum(
        axis=1
    )  # the first budget that includes it

    def add_picks(execution: Execution, picks: BestCandidates) -> Execution:
        nudges = traces.nudges[picks.launch, picks.candidate]
        launches = batch.launches._replace(path=batch.launches.path[:, -1:])
        means, launches, keys = get_rows((states, launches, batch.draws.keys.claim), picks.launch)
        predict_outcomes = jax.vmap(lambda state, nudge, key: predict_outcome(model, state, nudge, known, key))
        imagined, claimed = predict_outcomes(means, nudges, keys)
        real, norms = execute_nudges(launches, nudges, problem.world, task), compute_norm(*nudges.T)
        wins, is_finite = (
            task.is_inside_goal(real) & is_within_action_limit(norms, task),
            imagined < MAX_PREDICTED_VALUE,
        )
        terms = [jnp.minimum(claimed, 1), wins, jnp.where(is_finite, imagined, 0), is_finite, real, real**2]
        stop_index = jnp.clip(nan_budget_index[picks.launch], picks.start_index, picks.stop_index)
        is_unimagined = (~is_finite & (model is not None)).astype(jnp.int32)
        return Execution(
            execution.totals.add(picks, terms, [*nudges.T, claimed, imagined, real, wins]),
            _add_to_ranges(execution.unimagined, picks.start_index, stop_index, is_unimagined),
            jnp.maximum(execution.max_nudge_norm, jnp.where(picks.start_index < picks.stop_index, norms, 0).max()),
        )

    is_counted = (jnp.arange(chunk_size) < launch_count).astype(jnp.int32)
    first = Execution(
        PickTotals.create_empty(len(budgets), len(SUM_COLUMNS), len(OUTCOME_COLUMNS), chunk_size),
        jnp.zeros(len(budgets), jnp.int32).at[nan_budget_index].add(is_counted, mode="drop"),
        jnp.zeros(()),
    )
    group_size = _get_group_size(model, 1, chunk_size, len(budgets), problem)
    return index, fold_picks(add_picks, first, index, len(budgets), group_size)


def predict_claims(
    model: WorldModel, samples: Tree, nudges: Array, index: PickIndex, keys: Array, known: Courtyard, budget_count: int
) -> PickTotals:
    """Return the claims of beliefs with several `samples`, in one column, to replace those made from their means.

    A score plans with the first samples. Using the last ones avoids selection bias.
    """
    samples = get_rows(samples, (slice(None), slice(-CLAIM_SAMPLE_COUNT, None)))

    def add_picks(totals: PickTotals, picks: BestCandidates) -> PickTotals:
        inputs = get_rows(samples, picks.launch), nudges[picks.launch, picks.candidate], keys[picks.launch]
        claimed = jax.vmap(lambda states, nudge, key: predict_success(model, states, nudge, known, key))(*inputs)
        return totals.add(picks, [claimed], [claimed])

    group_size = _get_group_size(model, count_rows(get_rows(samples, 0)), len(keys), budget_count, known)
    return fold_picks(
        add_picks, PickTotals.create_empty(budget_count, 1, 1, len(keys)), index, budget_count, group_size
    )


def is_within_action_limit(norm: Any, task: Task) -> Any:
    """Return whether a nudge of this norm lies in the disc, to rounding."""
    return norm <= task.max_nudge * (1 + 1e-5)


def _add_to_ranges(increments: Array, start_indices: Array, stop_indices: Array, values: Array) -> Array:
    return increments.at[start_indices].add(values, mode="drop").at[stop_indices].add(-values, mode="drop")


def _get_group_size(model: WorldModel | None, state_count: int, chunk_size: int, budget_count: int, known: Any) -> int:
    """Return how many picks, each predicted from `state_count` states, to process at once."""
    width = (
        max(state_count, PROCESS_NOISE_SAMPLE_COUNT) * (model.width if model else 1) * (1 + known.task.horizon // 256)
    )
    return max(1, min(max(chunk_size, 256), chunk_size * budget_count, 4 * known.rollout_batch_size // width))
