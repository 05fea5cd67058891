import json
from dataclasses import dataclass
from typing import NamedTuple

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


class MLPLearner(cy.Learner):
    def fit(self, trials, known, key, report):
        network = eqx.nn.MLP(4, 2, 8, 1, activation=jax.nn.gelu, key=key)
        return eqx.tree_at(lambda network: network.layers[-1].bias, network, trials.states[:, -1, :2].mean(axis=0))

    def ending(self, params, state, nudge, known, key):
        return params(state.at[2:].add(nudge))


class UntraceableLearner(MLPLearner):
    def fit(self, trials, known, key, report):
        report(np.asarray(trials.nudges[0]), 1.0)
        return super().fit(trials, known, key, report)


class MixedDtypeLearner(cy.Learner):
    def fit(self, trials, known, key, report):
        return {"weights": jax.random.normal(key, (2, 2), jnp.bfloat16), "key": key, "count": 3}

    def ending(self, params, state, nudge, known, key):
        return state[:2] + params["weights"] @ nudge + jax.random.normal(params["key"], (2,))


@pytest.fixture(scope="module")
def trials():
    return cy.collect_trials(20, cy.Experiment(), sigma=0.05)


@pytest.mark.parametrize("learner", [MLPLearner(), UntraceableLearner(), MixedDtypeLearner()], ids=type)
def test_a_saved_model_makes_the_same_decisions(learner, trials, small_experiment, tmp_path):
    model = cy.learn(learner, trials, seed=5)
    cy.save_checkpoint(tmp_path / "model.npz", model)
    loaded = cy.load_checkpoint(tmp_path / "model.npz").model(learner)
    cy.save_checkpoint(tmp_path / "again.npz", loaded)
    chex.assert_trees_all_equal_dtypes(*(eqx.filter(each.params, eqx.is_inexact_array) for each in (model, loaded)))
    first, second = (cy.evaluate(cy.Agent(cy.true_state, each), small_experiment).outcomes for each in (model, loaded))
    np.testing.assert_array_equal(first, second)
    header = np.load(tmp_path / "model.npz", allow_pickle=False)["header"].item()
    assert json.loads(header)["version"] == 2 and not any(name in header for name in ("gelu", "equinox", __name__))


def test_a_learner_that_now_builds_another_network_is_refused(trials, tmp_path, monkeypatch):
    cy.save_checkpoint(tmp_path / "model.npz", cy.learn(MLPLearner(), trials))
    for width, depth, message in ((8, 2, "only one has the array"), (9, 1, "=8, but the learner builds 9")):
        monkeypatch.setattr(
            MLPLearner, "fit", lambda *_, w=width, d=depth: eqx.nn.MLP(4, 2, w, d, key=jax.random.key(0))
        )
        with pytest.raises(cy.InputError, match=message):
            cy.load_checkpoint(tmp_path / "model.npz").model(MLPLearner())


def test_a_version_1_checkpoint_opens_and_bad_ones_are_explained(root, tmp_path):
    stored, file = root / "tests/data/run_v1/models/fitted_physics-5-sigma0.1.npz", tmp_path / "model.npz"
    np.testing.assert_allclose(cy.load_checkpoint(stored).params["friction"], 0.35, atol=0.02)
    for other in (cy.StepNet(), cy.FittedPhysics(steps=100)):
        with pytest.raises(cy.InputError, match="trained by FittedPhysics"):
            cy.load_checkpoint(stored).model(other)
    content = stored.read_bytes()
    for damaged in (b"", b"text", content[:-40], content[:300] + b"\xff" * 8 + content[308:]):
        file.write_bytes(damaged)
        with pytest.raises(cy.InputError, match="damaged"):
            cy.load_checkpoint(file)
    for arrays, message in (
        ({"weights": np.zeros(3)}, "not a Courtyard model"),
        ({"header": np.array([{}], object)}, "damaged"),
        ({"header": '{"format": "courtyard-model", "version": 3}'}, "version 3"),
    ):
        np.savez(file, **arrays)
        with pytest.raises(cy.InputError, match=message):
            cy.load_checkpoint(file)


@dataclass(frozen=True)
class KeyLearner(cy.Learner):
    implementation: str

    def fit(self, trials, known, key, report):
        return {"key": jax.random.key(7, impl=self.implementation)}

    def ending(self, params, state, nudge, known, key):
        return state[:2] + jax.random.normal(params["key"], (2,))


class Scale(NamedTuple):
    factor: float


class ScaledNetwork(eqx.Module):
    weights: jax.Array
    scale: Scale
    offset: float
    best_index: int
    static_offset: float = eqx.field(static=True)


class PythonNumberLearner(cy.Learner):
    def fit(self, trials, known, key, report):
        values = jax.random.uniform(key, (100,))
        factor, offset, static_offset = values[:3].tolist()
        return ScaledNetwork(values, Scale(factor), offset, int(values.argmax()), static_offset)

    def ending(self, params, state, nudge, known, key):
        return params.scale.factor * state[:2] + params.offset + params.static_offset + params.best_index * nudge


@pytest.mark.parametrize(
    "learner",
    [*map(KeyLearner, ("threefry2x32", "philox4x32", "rbg", "unsafe_rbg")), PythonNumberLearner()],
    ids=lambda learner: getattr(learner, "implementation", "python_numbers"),
)
def test_keys_and_python_numbers_reload_to_identical_predictions(learner, trials, tmp_path):
    model = cy.learn(learner, trials, seed=5)
    cy.save_checkpoint(tmp_path / "model.npz", model)
    loaded = cy.load_checkpoint(tmp_path / "model.npz").model(learner)
    arguments = jnp.ones(4), jnp.ones(2), cy.Known(cy.World(), cy.Task(), 0.1), jax.random.key(0)
    np.testing.assert_array_equal(loaded(*arguments), model(*arguments))


def test_a_stored_key_without_an_implementation_is_threefry(trials, tmp_path):
    model = cy.learn(KeyLearner("threefry2x32"), trials)
    cy.save_checkpoint(tmp_path / "model.npz", model)
    arrays = dict(np.load(tmp_path / "model.npz"))
    header = json.loads(arrays["header"].item()) | {"dtypes": {"array_0": "key"}}
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    assert cy.load_checkpoint(tmp_path / "model.npz").params["key"] == model.params["key"]
