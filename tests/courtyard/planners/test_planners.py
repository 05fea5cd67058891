import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard._internal.arrays import compute_norm
from courtyard._internal.distributions import sample_disc
from courtyard._internal.rng import AgentDraws, AgentKeys, Mulberry
from courtyard.ball.nudge.search import create_nudge_search

PLANNERS = {
    "shooting": cy.shooting,
    "evolution": cy.evolution,
    "cem": cy.CEM(),
    "diagonal_cem": cy.DiagonalCEM(),
    "mppi": cy.MPPI(),
    "gradient": cy.Gradient(),
}


def compute_cost(nudge):
    """Cheapest outside the disc, and NaN on half of it."""
    return jnp.where(nudge[1] < 0, jnp.nan, compute_norm(nudge[0] - 4, nudge[1] - 1))


def run_planner(planner, k, batch_size=2**30):
    def search():
        candidates, stream = sample_disc(Mulberry(jnp.uint32(1)), 0, k, 3.0), Mulberry(jnp.uint32(2))
        draws = AgentDraws(AgentKeys(*[jax.random.key(0)] * 4), stream, stream)
        return planner(create_nudge_search(compute_cost, candidates, cy.Disc(3.0), draws, batch_size))

    return jax.device_get(jax.jit(search)())


@pytest.mark.parametrize("name", PLANNERS)
def test_a_trace_is_legal_and_extends_a_shorter_one(name):
    trace = run_planner(PLANNERS[name], 150, batch_size=7)
    assert trace.nudges.shape == (150, 2) and (np.linalg.norm(trace.nudges, axis=1) <= 3 + 1e-5).all()
    actual, expected = (
        np.where(np.isnan(costs), np.inf, costs) for costs in (trace.costs, jax.vmap(compute_cost)(trace.nudges))
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
    for k in (1, 37):
        np.testing.assert_allclose(run_planner(PLANNERS[name], k).nudges, trace.nudges[:k], atol=1e-4)


def test_gradient_needs_four_evaluations_at_any_friction():
    for friction in (0.1, 0.35, 0.6):
        experiment = cy.Experiment(1000, [4, 64], 7, cy.World(friction))
        assert cy.evaluate(cy.Agent(cy.true_state, planner=cy.Gradient()), experiment).curve.success[0] >= 0.97


@pytest.mark.parametrize(
    "transform",
    [lambda miss: miss - 10, lambda miss: 1e-4 * miss + 10, jnp.log, lambda miss: miss**6],
    ids=["shifted", "flattened", "log", "power"],
)
def test_gradient_wins_with_any_increasing_function_of_the_miss(transform):
    agent = cy.Agent(
        cy.true_state, planner=cy.Gradient(), score=lambda endings, task: transform(cy.miss(endings, task))
    )
    assert cy.evaluate(agent, cy.Experiment(1000, [4, 64], 7)).curve.success[-1] >= 0.95


@pytest.mark.parametrize("name", ["cem", "mppi"])
def test_population_planners_beat_shooting(name):
    agents = cy.Agent(cy.true_state, planner=PLANNERS[name]), cy.Agent(cy.true_state)
    wins = (cy.evaluate(agent, cy.Experiment(1000, [4, 64], 7)).outcomes["success"] for agent in agents)
    assert cy.compare(*wins).low > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANNERS)
def test_each_planner_docks(name):
    agent = cy.Agent(cy.true_state, planner=PLANNERS[name], score=cy.PathCost(), mpc=cy.MPC(12, max_noise=1))
    assert cy.evaluate(agent, cy.Experiment(24, 64, 7, task=cy.DOCK)).curve.success[-1] >= 0.9
