"""Constants that are drawn for each episode: they drive the physics, and no agent reads them."""

from operator import attrgetter

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard.decision.episode import draw_start, run_episode

FRICTION = cy.Randomize(friction=(0.15, 0.6))
TASK = cy.GolfTask(strokes=2, interval=10)


class BlindSensor(eqx.Module):
    def observe(self, state, known, key):
        return jax.random.normal(key)

    def log_likelihood(self, observation, state, known):
        return 0.0


class Spy(eqx.Module):
    """Acts on the friction in `known`, and on all of its belief that follows (x, y, vx, vy)."""

    def select_action(self, belief, known, key):
        return jnp.array([known.world.friction, belief.mean[4:].sum()])


class Operator(eqx.Module):
    """Pushes against `gain` times the wind that it is shown, with Gaussian noise."""

    gain: float
    noise: float

    def select_action(self, belief, known, key):
        return jnp.array([self.noise * jax.random.normal(key) - self.gain * belief.mean[4], 0.0])


@pytest.mark.parametrize("task", [cy.Task(), TASK], ids=type)
def test_each_episode_runs_with_its_recorded_constant(task):
    experiment = cy.Experiment(6, 1, 7, task=task, randomize=FRICTION)
    agent = cy.Agent(cy.true_state, None, Spy(), assumed=cy.World(friction=0.375))
    outcomes = cy.evaluate(agent, experiment).outcomes
    name = "real_miss" if isinstance(task, cy.Task) else "final_miss"
    assert len(set(outcomes["friction"])) == 6 and all(0.15 <= value <= 0.6 for value in outcomes["friction"])
    for index in (0, 5):
        fixed = cy.Experiment(6, 1, 7, cy.World(friction=float(outcomes["friction"][index])), task)
        assert cy.evaluate(agent, fixed).outcomes[name][index] == pytest.approx(outcomes[name][index], abs=1e-4)


@pytest.mark.parametrize("knows_constants", [False, True])
def test_a_policy_reads_the_constants_only_as_a_control(knows_constants):
    agent = cy.Agent(cy.true_state, None, Spy(), knows_constants=knows_constants)
    actions = cy.collect_trials(6, cy.Experiment(task=TASK, randomize=FRICTION), agent=agent).actions[:, 0]
    assert np.allclose(actions[:, 0], 0.375)
    assert len(set(actions[:, 1])) == (6 if knows_constants else 1)


def test_a_planners_first_action_is_the_same_whatever_is_drawn():
    agent = cy.Agent(cy.true_state, mpc=cy.MPC(2))
    first, second = (
        cy.collect_trials(4, cy.Experiment(k=8, task=TASK, randomize=cy.Randomize(friction=bounds)), agent=agent)
        for bounds in ((0.25, 0.5), (0.0, 0.75))
    )
    assert np.array_equal(first.actions[:, 0], second.actions[:, 0])
    assert not np.allclose(first.states[:, 5], second.states[:, 5])


def test_a_blind_filter_learns_nothing_of_the_constant():
    agent = cy.Agent(cy.ParticleFilter(64), score=cy.Cautious(0.0, 4), mpc=cy.MPC(2))
    experiment = cy.Experiment(4, 8, 7, task=TASK, sensor=BlindSensor(), randomize=FRICTION)
    bound, draws = agent.bind(experiment.create_problem()), experiment.draws
    controller, start = experiment.evaluator.create_controller(bound, 1), draw_start(bound.problem, draws, 0)

    @jax.jit
    def record_steps(friction):
        constants = {"friction": friction}
        changed = start._replace(source=start.source._replace(constants=constants), constants=constants)
        return run_episode(bound.problem, bound.observer, controller, bound.known, changed, attrgetter("steps")).records

    first, second = record_steps(0.2), record_steps(0.5)
    assert np.array_equal(first.actions, second.actions) and not np.allclose(first.states, second.states)


@pytest.mark.slow
def test_the_particle_filter_estimates_the_friction():
    agent = cy.Agent(cy.ParticleFilter(), score=cy.Cautious(0.0, 4), mpc=cy.MPC(3, True, None, 0.3, 0.8))
    curve = cy.evaluate(agent, cy.Experiment(300, 16, 7, cy.MAZE_WORLD, cy.GOLF, randomize=FRICTION)).curve
    assert 0.88 <= curve.constants_coverage[0] <= 0.99 and 0.88 <= curve.coverage[0] <= 0.99


@pytest.mark.parametrize(("operator", "expected"), [(Operator(1.13, 0.1), 0.13), (Operator(0.0, 0.5), 1.42)])
def test_a_confounded_log_has_the_slopes_of_lesson_7(operator, expected):
    launcher = cy.Launcher(x=(3, 3), y=(2.5, 2.5), speed=(0, 0.5), direction=(-np.pi, np.pi))
    wind = cy.Randomize(wind_x=(-0.3 * 3**0.5, 0.3 * 3**0.5))  # its standard deviation is 0.3
    task = cy.Task(nudge_step=4, coast_steps=19, launcher=launcher)
    experiment = cy.Experiment(world=cy.World(curtain=None, jolt=0.03), task=task, randomize=wind)
    trials = cy.collect_trials(1000, experiment, agent=cy.Agent(cy.true_state, None, operator, knows_constants=True))
    inputs = np.stack([np.ones(1000), trials.states[:, 4, 2], trials.nudges[:, 0]], axis=1)
    slope = np.linalg.lstsq(inputs, trials.states[:, -1, 0] - trials.states[:, 4, 0])[0][2]
    assert slope == pytest.approx(expected, abs=0.1)


def test_randomized_trials_can_be_loaded(tmp_path):
    experiment = cy.Experiment(task=TASK, randomize=FRICTION._replace(wind_y=(-1, 1)))
    cy.save_trials(tmp_path / "trials.npz", trials := cy.collect_trials(50, experiment))
    assert np.array_equal(cy.load_trials(tmp_path / "trials.npz", experiment).actions, trials.actions)


@pytest.mark.parametrize("ranges", [{"friction": (0.6, 0.1)}, {"restitution": (0.5, 1.1)}, {"wind_x": 0.3}])
def test_a_bad_range_is_refused_by_name(ranges):
    with pytest.raises(cy.InputError, match=f"randomize.{next(iter(ranges))}"):
        cy.Experiment(randomize=cy.Randomize(**ranges))
