"""The last stages of a single decision: the outcome of each nudge that is the best at some budget."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import compute_norm
from courtyard.ball.nudge.search import CLAIM_SAMPLE_COUNT, predict_outcome, predict_success
from courtyard.decision.prediction import PROCESS_NOISE_SAMPLE_COUNT, get_model_width
from courtyard.ball.task import Task
from courtyard.ball.world import World
from courtyard.evaluation.chunking import get_lane_count
from courtyard.ball.nudge.fixed_point import from_digits, to_digits
from courtyard.ball.nudge.running_best import PickIndex, Picks, fold_picks, index_picks
from courtyard.ball.nudge.stages import Batch, Searches, execute_nudges
from courtyard.protocols import Known

MAX_IMAGINED_MISS = 1e6  # metres; a prediction beyond it counts as none, since it would swamp the mean
SUM_COLUMNS = ("claimed", "success", "imagined_miss", "imagined_count", "real_miss")
OUTCOME_COLUMNS = ("nudge_x", "nudge_y", "claimed", "imagined_miss", "real_miss", "success")


class PickTotals(NamedTuple):
    """Values of a chunk's picks, in columns."""

    increments: Array  # fixed-point digits, by budget and column; their running sum is the sum over launches
    outcomes: Array  # by column and launch, at the largest budget

    @classmethod
    def create_empty(cls, budget_count: int, sum_count: int, outcome_count: int, chunk_size: int) -> PickTotals:
        """Return the totals of no picks."""
        return cls(jnp.zeros((budget_count, sum_count, 3), jnp.int32), jnp.zeros((outcome_count, chunk_size)))

    def add(self, picks: Picks, terms: list[Array], outcomes: list[Array]) -> PickTotals:
        """Count each pick's `terms` at its budgets, and keep its `outcomes` if it stands at the largest."""
        digits, budget_count = to_digits(jnp.stack(terms, axis=1)), len(self.increments)
        is_final = (picks.first < picks.until) & (picks.until == budget_count)
        rows = jnp.where(is_final, picks.launch, self.outcomes.shape[1])
        return PickTotals(
            self.increments.at[picks.first].add(digits, mode="drop").at[picks.until].add(-digits, mode="drop"),
            self.outcomes.at[:, rows].set(jnp.stack(outcomes), mode="drop"),
        )

    def compute_sums(self) -> Any:
        """Return the sums over launches, by column and budget. Works on JAX and on NumPy arrays."""
        return from_digits(self.increments.cumsum(axis=0)).T


def execute_picks(
    model: Any,
    states: Array,
    searches: Searches,
    batch: Batch,
    world: World,
    known: Known,
    budgets: frozenset[int],
    launch_count: ArrayLike,
) -> tuple[PickIndex, PickTotals, Array]:
    """Predict from `states` and really try each pick of the first `launch_count` launches.

    Returns:
        The picks, their `SUM_COLUMNS` and `OUTCOME_COLUMNS`, and the largest norm among them.
    """
    task, index = known.task, index_picks(searches.costs, tuple(sorted(budgets)), launch_count)

    def add_picks(carry: tuple[PickTotals, Array], picks: Picks) -> tuple[PickTotals, Array]:
        nudges = searches.nudges[picks.launch, picks.candidate]
        inputs = states, batch.launches._replace(path=batch.launches.path[:, -1:]), batch.keys.claim
        means, launches, keys = jax.tree.map(lambda values: values[picks.launch], inputs)
        predict_outcomes = jax.vmap(lambda state, nudge, key: predict_outcome(model, state, nudge, known, key))
        imagined, claimed = predict_outcomes(means, nudges, keys)
        real, norms = execute_nudges(launches, nudges, world, task), compute_norm(*nudges.T)
        wins, is_finite = task.is_inside_goal(real) & is_legal(norms, task), imagined < MAX_IMAGINED_MISS
        terms = [jnp.minimum(claimed, 1), wins, jnp.where(is_finite, imagined, 0), is_finite, real]
        return (
            carry[0].add(picks, terms, [*nudges.T, claimed, imagined, real, wins]),
            jnp.maximum(carry[1], jnp.where(picks.first < picks.until, norms, 0).max()),
        )

    empty = PickTotals.create_empty(len(budgets), len(SUM_COLUMNS), len(OUTCOME_COLUMNS), len(states))
    group_size = _get_group_size(model, 1, len(states), len(budgets), world, task)
    return index, *fold_picks(add_picks, (empty, jnp.zeros(())), index, len(budgets), group_size)


def predict_claims(
    model: Any, samples: Array, nudges: Array, index: PickIndex, keys: Array, known: Known, budget_count: int
) -> PickTotals:
    """Return the claims of beliefs with several `samples`, in one column, to replace those made from their means.

    A score plans with the first samples. Using the last ones avoids selection bias.
    """
    samples = samples[:, -CLAIM_SAMPLE_COUNT:]

    def add_picks(totals: PickTotals, picks: Picks) -> PickTotals:
        inputs = samples[picks.launch], nudges[picks.launch, picks.candidate], keys[picks.launch]
        claimed = jax.vmap(lambda states, nudge, key: predict_success(model, states, nudge, known, key))(*inputs)
        return totals.add(picks, [claimed], [claimed])

    group_size = _get_group_size(model, samples.shape[1], len(samples), budget_count, known.world, known.task)
    return fold_picks(
        add_picks, PickTotals.create_empty(budget_count, 1, 1, len(samples)), index, budget_count, group_size
    )


def is_legal(norm: Any, task: Task) -> Any:
    """Return whether a nudge of this norm lies in the disc, to rounding."""
    return norm <= task.max_nudge * (1 + 1e-5)


def _get_group_size(model: Any, state_count: int, chunk_size: int, budget_count: int, world: World, task: Task) -> int:
    """Return how many picks, each predicted from `state_count` states, to process at once."""
    rollout_count = max(state_count, PROCESS_NOISE_SAMPLE_COUNT)
    lanes_per_pick = rollout_count * get_model_width(model) * (1 + task.horizon // 256)
    return max(1, min(max(chunk_size, 256), chunk_size * budget_count, 4 * get_lane_count(world) // lanes_per_pick))
