from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard.ball.nudge.search import NudgeController
from courtyard.decision.episode import draw_start, run_episode

MAZE = cy.Experiment(80, 25, 7, cy.MAZE_WORLD, cy.MAZE)
DOCK = cy.Experiment(24, 25, 7, task=cy.DOCK)


def test_mpc_docks_in_the_maze_and_predicts_its_plans_exactly():
    (accumulator, outcomes), *_ = cy.evaluate_chunks([cy.Setting(cy.BEST_MPC, 0.1)], MAZE)
    curve = accumulator.get_curve(0, MAZE.budgets)
    assert (
        curve.success[0] == 1 and curve.model_steps[0] == 900 and curve.mean_steps[0] == outcomes["steps"].mean() < 42
    )
    assert accumulator.get_plan_error(0).shape == (36,) and accumulator.get_plan_error(0).max() < 1e-3


@pytest.mark.slow
def test_the_particle_filter_docks_and_is_calibrated():
    curve = cy.evaluate(replace(cy.BEST_MPC, estimator=cy.ParticleFilter()), MAZE).curve
    assert curve.success[0] >= 0.97 and 0.88 <= curve.coverage[0] <= 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("horizon", "friction", "low", "high"), [(25, 0.35, 0, 0.05), (60, 0.35, 0.95, 1), (60, 1.05, 0, 0.1)]
)
def test_the_lessons_planner_needs_a_long_horizon_and_the_right_friction(horizon, friction, low, high):
    assumed, mpc = cy.MAZE_WORLD._replace(friction=friction), replace(cy.LESSON_MPC.mpc, horizon=horizon)
    curve = cy.evaluate(replace(cy.LESSON_MPC, assumed=assumed, mpc=mpc), replace(MAZE, launches=24, k=300)).curve
    assert low <= curve.success[0] <= high and curve.model_steps[0] == 300 * horizon


@pytest.mark.slow
def test_diagnose_attributes_a_short_horizon():
    diagnosis = cy.diagnose([cy.Setting(replace(cy.BEST_MPC, mpc=cy.MPC(14)), 0.1)], replace(MAZE, launches=24), 2)
    assert (
        diagnosis.longer_horizon.mean() - diagnosis.as_is.mean() > 0.5
        and (diagnosis.true_world == diagnosis.as_is).all()
    )


@pytest.mark.slow
def test_each_budget_is_a_separate_run():
    both, single = (cy.evaluate(cy.BEST_MPC, replace(DOCK, k=k)).curve for k in ([4, 25], 4))
    np.testing.assert_array_equal(np.array(both)[:, 0], np.array(single)[:, 0])
    assert both.mean_steps[1] < both.mean_steps[0]


@pytest.mark.parametrize(
    "estimator", [cy.kalman, cy.true_state, pytest.param(cy.ParticleFilter(), marks=pytest.mark.slow)], ids=type
)
def test_changing_the_truth_behind_the_same_observations_changes_no_action(estimator):
    """The curtain covers the floor, so the two worlds give the same observations."""
    assumed = cy.World(curtain=(0, 8))
    agent, experiment = (
        replace(cy.BEST_MPC, estimator=estimator, assumed=assumed),
        replace(DOCK, task=cy.ControlTask(max_steps=10)),
    )
    first, second = (
        cy.play_episode(agent, replace(experiment, world=assumed._replace(friction=f)), 0.1, 3) for f in (0.35, 2)
    )
    assert not np.allclose(first.states, second.states)
    assert np.array_equal(first.actions, second.actions) == (estimator is not cy.true_state)


class CountingKalman(eqx.Module):
    """The nudge task's Kalman filter, with the step's number appended to its state."""

    def init(self, reading, known, key):
        return cy.Kalman(0).init(reading, known, key), jnp.zeros(1)

    def update(self, carry, *arguments):
        return cy.Kalman(0).update(carry[0], *arguments), carry[1] + 1

    def get_belief(self, carry, known, key):
        return jnp.concatenate([carry[0][0], carry[1]])

    def decode_position(self, state):
        return state[:2]


class SingleNudgePolicy(eqx.Module):
    controller: NudgeController
    candidates: jax.Array
    draws: tuple

    def select_action(self, belief, known, key):
        known = cy.Known(known.world, cy.Task(), known.sigma)
        trace = self.controller.search(belief.mean[None, :4], self.candidates, known, self.draws)
        return jnp.where(belief.mean[4] == known.task.nudge_step, trace.nudges[jnp.argmin(trace.costs)], 0)


def test_an_episode_that_acts_only_at_nudge_step_reproduces_evaluate(small_experiment, draw_chunk):
    chunk, task = draw_chunk(small_experiment), cy.ControlTask(docking_speed=1e-9, max_action=3, max_steps=93)
    controller = small_experiment.evaluator.create_planner(cy.Agent().bind(small_experiment.create_problem()), 24)
    problem = cy.Known(cy.World(), task, 0.1)

    def run(index, candidates, draws):
        agent = cy.Agent(CountingKalman(), None, SingleNudgePolicy(controller, candidates, draws)).bind(problem)
        start = draw_start(problem, small_experiment.draws, index)
        return run_episode(problem, agent.observer, agent.policy, problem, start, lambda each: each.choice.plan[0])

    episodes = jax.jit(jax.vmap(run))(jnp.arange(24), chunk.candidates, chunk.batch.draws)
    expected = cy.evaluate(cy.Agent(), small_experiment).outcomes
    np.testing.assert_allclose(episodes.records[:, 12, 0], expected["nudge_x"], atol=1e-6)
    np.testing.assert_allclose(task.miss(episodes.last.state), expected["real_miss"], atol=1e-3)


def test_a_batch_stops_once_all_its_episodes_have_ended():
    calls, problem = [], DOCK.create_problem()
    agent = replace(cy.BEST_MPC, mpc=cy.MPC(12)).bind(problem)

    def record(decision):
        jax.debug.callback(lambda: calls.append(1))

    def run(index):
        controller, start = DOCK.evaluator.create_controller(agent, 4), draw_start(problem, DOCK.draws, index)
        return run_episode(problem, agent.observer, controller, problem, start, record)

    episodes = jax.jit(jax.vmap(run))(jnp.arange(4))
    assert problem.is_success(episodes.last.state).all() and len(calls) == episodes.valid.sum(axis=1).max() < 100


class DistanceToTheLeftWall:
    samples = 3

    def compute_cost(self, trajectories, task):
        assert trajectories.positions.shape == (3, 8, 2)
        return trajectories.positions[..., 0].mean()


def test_a_users_trajectory_cost_gets_samples_of_the_belief():
    agent = cy.Agent(cy.kalman, score=DistanceToTheLeftWall(), mpc=cy.MPC(8))
    curve, outcomes = cy.evaluate(agent, replace(DOCK, task=cy.ControlTask(max_steps=40)))
    assert curve.model_steps[0] == 25 * 3 * 8 and (outcomes["final_miss"] > 5).all() and np.isnan(curve.mean_steps[0])


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"estimator": cy.line_fit}, "estimator must be .*particle_filter"),
        ({"estimator": cy.Particle()}, "estimator must be .*particle_filter"),
        ({"model": cy.closed_form}, "model must be .*simulator"),
        ({"score": cy.miss}, "score must be .*path_cost"),
        ({"estimator": cy.learned}, "filter of its own"),
        ({"model": None}, "needs a policy"),
    ],
)
def test_a_component_that_cannot_run_in_the_loop_is_refused(components, message):
    with pytest.raises(cy.InputError, match=message):
        cy.evaluate(replace(cy.BEST_MPC, **components), DOCK)


@pytest.mark.slow
def test_the_baselines_rarely_dock():
    results = cy.evaluate_control_baselines(MAZE)
    assert results["nothing"].curve.success[0] == 0 and results["random"].curve.success[0] < 0.1
    assert results["random"].outcomes["final_miss"].std() > 0.5 > results["nothing"].outcomes["final_miss"].std()
