"""A user's environment is checked against the contract, and its faults are named."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy

BROKEN_MEMBERS = {
    "two_results": ({"step": lambda self, state, action, key: (state, 0.0)}, r"Grid.step must return \(next_state, "),
    "state_shape": (
        {"step": lambda self, state, action, key: (state._replace(levels=action[0]), 0.0, False)},
        r"Grid.step returned a state of .*levels=\(2,\).*reset one of .*levels=\(2, 2\)",
    ),
    "state_dtype": (
        {"step": lambda self, state, action, key: (state._replace(step_count=0.5), 0.0, False)},
        "Grid.step returned state.step_count as float32, but reset as int32",
    ),
    "reward_shape": (
        {"step": lambda self, state, action, key: (state, action, False)},
        r"Grid.step must return its reward with shape \(\), got shape \(2, 2\)",
    ),
    "python_branch": (
        {"step": lambda self, state, action, key: (state, 1.0 if state.step_count else 0.0, False)},
        r"Grid.step cannot be traced with arguments of .*\(2, 2\)",
    ),
    "action_shape": (
        {"step": lambda self, state, action, key: (state, (action + jnp.ones(3)).sum(), False)},
        r"Grid.step cannot be traced with arguments of .*\(2, 2\)",
    ),
    "signature": ({"observe": lambda self, state: state}, "Grid.observe cannot be traced"),
    "text_observation": ({"observe": lambda self, state, key: "text"}, "Grid.observe must return a pytree of arrays"),
    "key_in_state": ({"reset": lambda self, key: {"key": key}}, "Grid.reset returned a random key"),
    "likelihood_shape": (
        {"log_likelihood": lambda self, observation, state: observation["top"]},
        r"Grid.log_likelihood must return its result with shape \(\), got shape \(2,\)",
    ),
    "success_shape": ({"is_success": lambda self, state: state.levels > 0}, r"Grid.is_success .*shape \(2, 2\)"),
    "max_steps": ({"max_steps": 0}, "Grid.max_steps must be"),
    "action_space": ({"action_space": (-1, 1)}, "Grid.action_space must be a courtyard.Box"),
}


@pytest.mark.parametrize("name", BROKEN_MEMBERS)
def test_a_broken_contract_names_the_method_and_the_shapes(name, create_grid, forbid_compilation):
    members, message = BROKEN_MEMBERS[name]
    environment = create_grid(**members)
    with forbid_compilation(), pytest.raises(cy.InputError, match=message):
        cy.Experiment(environment=environment)


def test_missing_members_are_named():
    with pytest.raises(cy.InputError, match="object lacks max_steps, action_space, reset, step, observe"):
        cy.Experiment(environment=object())


def test_an_assumed_environment_must_have_the_same_shapes(create_grid, grid_agent, grid_experiment):
    assumed = create_grid(observe=lambda self, state, key: state.levels, log_likelihood=lambda *_: 0.0)
    with pytest.raises(cy.InputError, match=r"assumed environment has observations of shape \(2, 2\), but the real"):
        cy.evaluate(replace(grid_agent, assumed=assumed), grid_experiment)
    with pytest.raises(cy.InputError, match="assumed must be a POMDP"):
        cy.evaluate(replace(grid_agent, assumed=cy.World()), grid_experiment)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self, state, action, key: (state._replace(levels=jnp.log(-1 - action)), 0, False), "returned a state"),
        (lambda self, state, action, key: (state, jnp.inf, False), "Grid.step returned a reward"),
    ],
    ids=["state", "reward"],
)
def test_a_nonfinite_state_or_reward_is_an_error(step, message, create_grid):
    experiment = cy.Experiment(2, 1, environment=create_grid(step=step))
    for run in (cy.evaluate_control_baselines, lambda experiment: cy.collect_trials(2, experiment)):
        with pytest.raises(cy.InputError, match=f"{message} that is not finite"):
            run(experiment)


BALL_METHODS = {
    "estimator": ["noisy_position", "noisy_velocity", "two_readings", "line_fit", "friction_fit", "kalman", "particle"],
    "model": ["closed_form"],
    "score": ["miss", "chance", "cautious", "path_cost", "time_to_dock"],
}


def create_component(name):
    return getattr(cy, name) if name in cy.__all__ else getattr(cy, name.title().replace("_", ""))()


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, names in BALL_METHODS.items() for name in names])
def test_a_component_for_the_ball_refuses_another_environment(kind, name, grid_agent, grid_experiment):
    with pytest.raises(cy.InputError, match=f"{name} works only in the courtyard, not in the environment Grid"):
        cy.evaluate(replace(grid_agent, **{kind: create_component(name)}), grid_experiment)


@pytest.mark.parametrize("name", ["ending_net", "step_net", "fitted_physics", "latent"])
def test_a_learner_for_the_ball_refuses_another_environment(name, grid_experiment):
    with pytest.raises(cy.InputError, match=f"{name} works only in the courtyard, not in the environment Grid"):
        cy.learn(create_component(name), cy.collect_trials(24, grid_experiment), task=grid_experiment)


@pytest.mark.parametrize(
    "run", [cy.play, cy.evaluate_batch, lambda agent, experiment, *_: cy.trial_and_error(experiment)]
)
def test_a_function_of_the_nudge_task_refuses_another_environment(run, grid_agent, grid_experiment):
    with pytest.raises(cy.InputError, match="must have the nudge task"):
        run(grid_agent, grid_experiment, *((0.1, 0) if run is cy.play else ()))


class Counter:
    """Not a pytree, with a scalar action, a dict state and a test of success."""

    max_steps, action_space = 6, cy.Box(1, 3)

    def reset(self, key):
        return {"total": jax.random.uniform(key), "is_started": False}

    def step(self, state, action, key):
        state = {"total": state["total"] + action, "is_started": True}
        return state, -1, self.is_success(state)

    def observe(self, state, key):
        return state["total"]

    def is_success(self, state):
        return state["total"] >= 8


def test_a_plain_class_with_a_scalar_action_succeeds_in_the_fewest_steps():
    experiment = cy.Experiment(8, 64, 7, environment=Counter())
    curve, outcomes = cy.evaluate(cy.Agent(cy.true_state, mpc=cy.MPC(4)), experiment)
    assert curve.success[0] == 1 and curve.mean_steps[0] == 3
    np.testing.assert_array_equal(outcomes["return"], -3)
    with pytest.raises(cy.InputError, match="log_likelihood, which Counter lacks"):
        cy.evaluate(cy.Agent(), experiment)
