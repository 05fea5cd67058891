import numpy as np
import pytest
from scipy import stats

import courtyard as cy
from courtyard import economics
from courtyard.evaluation.statistics import compute_paired_difference, compute_wilson_interval


@pytest.mark.parametrize("wins", [0, 1, 30, 60])
def test_wilson_interval_agrees_with_scipy(wins):
    expected = stats.binomtest(wins, 60).proportion_ci(method="wilson")
    np.testing.assert_allclose(compute_wilson_interval(wins, 60), expected, atol=1e-12)


def test_paired_interval_is_bonett_and_prices():
    first, second = np.arange(100) < 40, (np.arange(100) >= 15) & (np.arange(100) < 45)
    # It is the Wald interval of the per-launch differences, with one more discordant pair of each kind.
    differences = np.append(first.astype(int) - second, [1, -1])
    expected = stats.norm.interval(0.95, differences.mean(), stats.sem(differences, ddof=0))
    np.testing.assert_allclose(cy.compare(first, second), [0.1, *expected, stats.binomtest(15, 20).pvalue], rtol=1e-9)
    assert cy.compare(first, first).p_value == 1


def test_paired_interval_covers_the_true_difference():
    counts = np.random.default_rng(0).multinomial(200, [0.12, 0.05, 0.83], 20_000)
    interval = compute_paired_difference(counts[:, 0], counts[:, 1], 200)
    assert 0.94 < ((interval.low <= 0.07) & (interval.high >= 0.07)).mean() < 0.965


def test_compare_refuses_other_numbers():
    with pytest.raises(cy.InputError, match="first_wins must be boolean.*compare_returns"):
        cy.compare([0.3, 2.0], [True, False])


def test_economics_at_the_edges():
    assert economics.budget_for(0.99, 0) == economics.blind_trials(0) == economics.break_even(1, 1) == np.inf
    assert economics.budget_for(0.99, 1) == 1
