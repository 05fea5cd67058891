import jax
import jax.numpy as jnp
import numpy as np
import pytest

from courtyard.ball.nudge.fixed_point import from_digits, sum_exactly, to_digits
from courtyard.ball.nudge.running_best import fold_picks, index_picks


@pytest.mark.parametrize(
    "budgets", [(1,), tuple(range(1, 71)), (3, 32, 33, 64, 1500), tuple(range(1, 140, 2))], ids=len
)
def test_picks_match_argmin_at_every_budget(budgets):
    costs = np.random.default_rng(0).integers(0, 300, (9, budgets[-1])).astype(np.float32)
    costs[:, ::3], costs[1], costs[2] = np.nan, np.nan, -np.arange(budgets[-1])

    def record(table, picks):
        stands = (picks.start_index[:, None] <= jnp.arange(len(budgets))) & (
            jnp.arange(len(budgets)) < picks.stop_index[:, None]
        )
        return table.at[picks.launch].add(stands * (1 + picks.candidate[:, None]))

    table = jnp.zeros((9, len(budgets)), int)
    actual = jax.jit(lambda costs: fold_picks(record, table, index_picks(costs, budgets, 7), len(budgets), 5))(costs)
    expected = [[1 + np.where(np.isnan(row), np.inf, row)[:k].argmin() for k in budgets] for row in costs[:7]]
    assert actual.tolist() == expected + [[0] * len(budgets)] * 2


def test_fixed_point_sums_are_exact_in_any_order():
    values = (10 ** np.random.default_rng(0).uniform(-8, 6, 1000)).astype(np.float32)
    total = from_digits(np.asarray(to_digits(jnp.array(values)).sum(axis=0)))
    assert total == sum_exactly(values) == sum_exactly(np.sort(values))
    np.testing.assert_allclose(total, values.sum(dtype=float), rtol=0, atol=1000 * 2.0**-22)
