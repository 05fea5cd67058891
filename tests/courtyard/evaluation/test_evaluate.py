import subprocess
import sys
from dataclasses import dataclass, replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy
from courtyard._internal.backend import get_tuning
from courtyard.ball.launch import Launch


def test_a_row_at_k_equals_a_run_with_budget_k(small_experiment):
    full, single = (cy.evaluate(cy.Agent(), replace(small_experiment, k=k)).curve for k in (48, [37]))
    np.testing.assert_allclose(np.array(full)[:, 36], np.array(single)[:, 0], atol=1e-5)


def test_the_curve_is_the_mean_of_the_outcomes(small_experiment):
    curve, outcomes = cy.evaluate(cy.Agent(), small_experiment)
    for name in ("success", "claimed", "imagined_miss", "real_miss", "position_error", "velocity_error"):
        np.testing.assert_allclose(getattr(curve, name)[-1], outcomes[name].mean(), atol=1e-5, err_msg=name)
    assert curve.coverage[-1] == outcomes["covered"].mean() and curve.model_steps[-1] == 48 * 81


def test_results_do_not_depend_on_the_chunks_and_each_is_one_fetch(small_experiment, monkeypatch):
    expected = cy.evaluate(cy.Agent(), replace(small_experiment, launches=20))
    fetches, device_get = [], jax.device_get
    monkeypatch.setattr(jax, "device_get", lambda tree: fetches.append(1) or device_get(tree))
    settings = [cy.Setting(cy.Agent(), 0.1), cy.Setting(cy.Agent(), 0.2)]
    first, second, third = cy.evaluate_chunks(settings, replace(small_experiment, launches=20, chunk=7))
    assert len(fetches) == 3
    forward, backward = (
        a.accumulator.merge(b.accumulator).merge(c.accumulator)
        for a, b, c in ((first, second, third), (third, second, first))
    )
    np.testing.assert_equal(tuple(forward), tuple(backward))
    np.testing.assert_allclose(
        np.array(forward.get_curve(0, small_experiment.budgets)), np.array(expected.curve), atol=1e-4
    )


class ScaledEstimator(eqx.Module):
    factor: float
    activation: object = jnp.abs

    def __call__(self, readings, known, key):
        return self.activation(self.factor) * cy.line_fit(readings, known, key)


def test_changing_numbers_compiles_nothing(small_experiment, forbid_compilation):
    def run(value):
        agent = cy.Agent(
            ScaledEstimator(1 + value), planner=cy.MPPI(temperature=value), score=cy.Chance(softness=value)
        )
        experiment = replace(
            small_experiment, seed=int(100 * value), world=cy.World(value), task=cy.Task((6, 2 + value))
        )
        cy.play(agent, experiment, value, launch=int(10 * value), k=int(100 * value))
        return cy.evaluate(agent, experiment, value).curve.real_miss[-1]

    first = run(0.1)
    with forbid_compilation():
        assert run(0.3) != first


@dataclass
class UnhashableScore:
    weights: list

    def __call__(self, endings, task):
        return self.weights[0] * cy.miss(endings, task)


class OneStepModel:
    def sample_next(self, state, action, known, key):
        return cy.step(state, known.world, action)


@pytest.mark.parametrize(
    "components", [{"score": UnhashableScore([2])}, {"model": OneStepModel()}], ids=["score", "model"]
)
def test_an_equivalent_component_makes_the_same_decisions(components, small_experiment):
    actual, expected = (
        cy.evaluate(cy.Agent(cy.true_state, **each), small_experiment).outcomes for each in (components, {})
    )
    np.testing.assert_array_equal(actual["nudge_x"], expected["nudge_x"])


def test_play_shows_the_decision_of_evaluate(small_experiment):
    scene, outcome = (
        cy.play(cy.Agent(), small_experiment, 0.1, 5),
        cy.evaluate(cy.Agent(), small_experiment).outcomes[5],
    )
    for name in ("imagined_miss", "real_miss", "position_error", "velocity_error"):
        np.testing.assert_allclose(getattr(scene, name), outcome[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("name", ["two_readings", "line_fit", "friction_fit", "kalman", "particle", "true_state"])
def test_only_a_privileged_agent_depends_on_the_truth(name, small_experiment, draw_chunk):
    chunk, agent = draw_chunk(small_experiment), cy.Agent(cy.Particle() if name == "particle" else getattr(cy, name))
    # On a grid of 1/1024 the sums below are exact, so the readings stay the same to the bit.
    path, noise = (jnp.round(1024 * values) / 1024 for values in chunk.batch.launches[:2])
    shift, jolt_keys = jnp.array([0, 0.25, 1, -1]), chunk.batch.launches.jolt_key

    def decide(launches):
        changed = chunk._replace(batch=chunk.batch._replace(launches=launches))
        return small_experiment.evaluator.decide(changed, agent.bind(small_experiment.create_problem(1.0)))[
            1
        ].traces.costs

    before, after = (
        decide(Launch(path, noise, jolt_keys)),
        decide(Launch(path + shift, noise - shift[:2], jolt_keys[::-1])),
    )
    assert np.array_equal(before, after) == (name != "true_state")


@pytest.mark.parametrize(
    ("kind", "component"),
    [
        ("estimator", lambda readings, known, key: jnp.zeros(3)),
        ("model", lambda state, nudge, known, key: state),
        ("score", lambda endings, task: endings),
        ("planner", lambda search: search.candidates),
    ],
)
def test_a_broken_component_is_told_its_contract(kind, component, small_experiment):
    for function in (cy.validate_agent, cy.evaluate):
        with pytest.raises(cy.InputError, match=f"The {kind} contract is"):
            function(replace(cy.Agent(cy.true_state), **{kind: component}), small_experiment)


def test_a_nudge_outside_the_disc_is_refused(small_experiment):
    def planner(search):
        return cy.Trace(jnp.zeros_like(search.candidates).at[:, 0].set(3.4), search.costs(search.candidates))

    with pytest.raises(cy.InputError, match="norm 3.4, above max_nudge=3. Apply search.clip"):
        cy.evaluate(cy.Agent(cy.true_state, planner=planner), small_experiment)


@pytest.mark.parametrize("value", [np.nan, 1e17])
def test_unusable_predictions_are_counted_and_spoil_no_mean(value, small_experiment, draw_chunk):
    model = jax.tree_util.Partial(predict_unusable_above_the_middle, value)
    curve = cy.evaluate(cy.Agent(cy.true_state, model), small_experiment).curve
    share = np.mean(draw_chunk(small_experiment).batch.launches.state[:, 1] > 2.5)
    np.testing.assert_allclose(curve.unimagined, share)
    assert 0 < share < 1 and (curve.imagined_miss < 10).all()


def predict_unusable_above_the_middle(value, state, nudge, known, key):
    return jnp.where(state[1] > 2.5, value, state[:2] + nudge)


@pytest.mark.parametrize("transform", [jax.grad, jax.jit])
@pytest.mark.parametrize(
    "run",
    [
        lambda x: cy.evaluate(cy.Agent(), cy.Experiment(world=cy.World(x))).curve.real_miss[-1],
        lambda x: cy.evaluate(cy.Agent(), cy.Experiment(), sigma=x).curve.real_miss[-1],
        lambda x: cy.evaluate(cy.Agent(score=cy.Cautious(x)), cy.Experiment()).curve.real_miss[-1],
        lambda x: cy.trial_and_error(cy.Experiment(task=cy.Task(goal_radius=x))).p,
        lambda x: cy.play(cy.Agent(assumed=cy.World(x)), cy.Experiment(), 0.1, 0).real_miss,
        lambda x: cy.collect_trials(2, cy.Experiment(), x).readings[0, 0, 0],
    ],
)
def test_a_traced_argument_is_refused(run, transform):
    with pytest.raises(cy.InputError, match="traced by jax.grad"):
        transform(run)(0.35)


def test_a_tracer_in_a_closure_is_refused(small_experiment):
    def compute_miss(factor):
        agent = cy.Agent(lambda *arguments: factor * cy.line_fit(*arguments))
        return cy.evaluate(agent, replace(small_experiment, launches=48, chunk=24)).curve.real_miss[-1]

    with pytest.raises(cy.InputError, match="traced by jax.grad"):
        jax.grad(compute_miss)(1.0)


def test_debug_nans_passes_hidden_readings_and_catches_a_component(small_experiment):
    experiment = replace(small_experiment, launches=48, chunk=24)
    with jax.debug_nans():
        assert cy.evaluate(cy.Agent(), experiment).curve.success[-1] > 0
        assert np.isnan(cy.play(cy.Agent(), experiment, 0.1, 0).readings).any()
        assert np.isnan(cy.collect_trials(20, experiment).readings).any()
        with pytest.raises(FloatingPointError):
            cy.evaluate(cy.Agent(lambda readings, known, key: jnp.log(-jnp.ones(4))), experiment)


def test_disable_jit_and_default_device_reach_the_components():
    class Reached(Exception):
        pass

    def estimator(readings, known, key):
        raise Reached(jax.config.jax_disable_jit, jax.config.jax_default_device)

    experiment, device = cy.Experiment(2, 1, task=cy.Task(nudge_step=1), chunk=1), jax.devices()[0]
    with jax.disable_jit(), jax.default_device(device), pytest.raises(Reached) as raised:
        cy.evaluate(cy.Agent(estimator), experiment)
    assert raised.value.args == (True, device)


@pytest.mark.parametrize(
    ("agent", "experiment", "elements_per_launch"),
    [
        (cy.Agent(cy.Particle(4096, 16)), cy.Experiment(1000), 4096 * 16 * 16 // 8),
        (cy.Agent(model=cy.closed_form), cy.Experiment(1_000_000, chunk=1_000_000), 512),
        (
            cy.BEST,
            cy.Experiment(10**6, 1, world=cy.World(jolt=0.1), task=cy.Task(coast_steps=10_000), chunk=10**6),
            64 * 2500,
        ),
        (replace(cy.BEST_MPC, mpc=cy.MPC(1000)), cy.Experiment(1000, 5000, task=cy.DOCK), 1000 * 5000 // 4),
    ],
)
def test_the_chunk_size_follows_everything_that_multiplies(agent, experiment, elements_per_launch):
    chunk_size = experiment.evaluator.get_chunk_size([agent.bind(experiment.create_problem())])
    assert chunk_size * elements_per_launch <= get_tuning().max_rollout_count


def test_a_launch_beyond_the_memory_limit_is_refused():
    with pytest.raises(cy.InputError, match="above the limit of 16,000,000"):
        cy.validate_agent(cy.BEST_MPC, cy.Experiment(1, 5_000_000, task=cy.DOCK))


def test_diagnose_attributes_wind_mismatch_to_model():
    agent, experiment = cy.Agent(assumed=cy.World()), cy.Experiment(500, [512], 7, cy.World(wind=(-0.2, 0)))
    diagnosis, result = cy.diagnose([cy.Setting(agent, 0.1)], experiment), cy.evaluate(agent, experiment)
    as_is, _, true_world, larger_search = (wins.mean() for wins in diagnosis)
    np.testing.assert_array_equal(diagnosis.as_is[0], result.outcomes["success"])
    assert result.curve.claimed[-1] > 0.7 and as_is < 0.1 and true_world - as_is > 0.65 and larger_search - as_is < 0.05


def test_the_best_agent_nears_the_ceiling_and_is_calibrated():
    curve = cy.evaluate(cy.BEST, cy.Experiment(1000, [256], 7)).curve
    assert 0.93 < curve.success[-1] < 0.975 and abs(curve.claimed[-1] - curve.success[-1]) < 0.02


def test_the_library_imports_nothing_heavy():
    heavy = "{'hydra', 'wandb', 'pandas', 'matplotlib', 'optax'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys; from courtyard import *; assert not {heavy} & set(sys.modules)"],
        check=True,
    )
