import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import courtyard as cy
from courtyard._internal.distributions import cos_turns
from courtyard._internal.rng import Mulberry


def test_mulberry32_begins_as_published():
    assert Mulberry(jnp.uint32(5)).bits(jnp.arange(3)).tolist() == [2962560684, 3318907087, 943874942]


def test_cosine_is_exact_to_rounding():
    turns = np.linspace(-1, 1, 10001, dtype=np.float32)
    np.testing.assert_allclose(cos_turns(turns), np.cos(2 * np.pi * turns.astype(float)), atol=4e-7)


def test_lesson_draws_match_the_reference(data, draw_chunk):
    chunk, winning = draw_chunk(cy.Experiment()), cy.trial_and_error(cy.Experiment()).winning_candidates
    launches = chunk.batch.launches
    for case in data("lesson_draws"):
        index = case["launch"]
        actual = {
            "start": launches.path[index, 0],
            "state_at_nudge": launches.state[index],
            "noise_step_0": launches.noise[index, 0],
            "noise_step_12": launches.noise[index, 12],
            "candidate_0": chunk.candidates[index, 0],
            "candidate_511": chunk.candidates[index, 511],
            "winning_candidates": winning[index],
        }
        for name, value in actual.items():
            np.testing.assert_allclose(value, case[name], atol=1e-5, err_msg=name)


@pytest.mark.parametrize("seed", ["lesson", 3])
def test_a_larger_run_extends_a_smaller_one(seed, draw_chunk):
    small, large = draw_chunk(cy.Experiment(24, 48, seed)), draw_chunk(cy.Experiment(seed=seed))
    np.testing.assert_allclose(small.candidates, large.candidates[:24, :48], atol=1e-6)
    np.testing.assert_allclose(small.batch.launches.path, large.batch.launches.path[:24], atol=1e-5)
    np.testing.assert_allclose(small.batch.launches.noise, large.batch.launches.noise[:24], atol=1e-6)


def test_seeded_draws_have_the_right_distributions_and_differ_by_seed(draw_chunk):
    chunk = draw_chunk(cy.Experiment(seed=3))
    assert stats.kstest(np.ravel(chunk.batch.launches.noise), "norm").pvalue > 0.01
    assert stats.kstest(np.ravel((chunk.candidates**2).sum(axis=-1)) / 9, "uniform").pvalue > 0.01
    assert not np.allclose(chunk.candidates, draw_chunk(cy.Experiment(seed=4)).candidates)
