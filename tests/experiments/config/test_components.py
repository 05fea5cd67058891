import json

import jax
import numpy as np
import pytest

import courtyard as cy
from experiments.config import CONFIG_DIRECTORY
from experiments.config.components import build_component, load_builtin_components
from experiments.config.records import COMPONENT_GROUPS
from experiments.config.saved import load_saved_component

SOURCE = """
from dataclasses import dataclass

def scale(endings, task, factors, planner=None):
    return endings * factors[0], factors, planner
scale.samples = 9

@dataclass
class Wrapper:
    inner: object
    activation: object = None

def make_wrapper(inner):
    return Wrapper(inner)
"""


@pytest.fixture(autouse=True)
def write_module(tmp_path, monkeypatch):
    (tmp_path / "user_components.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("group", COMPONENT_GROUPS)
def test_config_defaults_equal_library_defaults(group):
    components = load_builtin_components(group)
    assert len(components) >= 3
    for component in components.values():
        if type(component).__name__ in cy.__all__:
            assert component == type(component)()


def test_function_keeps_its_attributes_and_receives_tuples():
    score = build_component("score.mine", {"_target_": "user_components.scale", "factors": [2, [3]]})
    assert score(3, None) == (6, (2, (3,)), None) and score.samples == 9


def test_nested_targets_are_constructed_or_bound():
    planner = {"_target_": "courtyard.CEM", "elites": 3}
    body = {"_target_": "user_components.Wrapper", "inner": [planner], "activation": {"_target_": "jax.nn.gelu"}}
    wrapper = build_component("planner.mine", body)
    assert wrapper.inner == (cy.CEM(elites=3),) and wrapper.activation is jax.nn.gelu
    score = build_component("score.mine", {"_target_": "user_components.scale", "factors": [1], "planner": planner})
    assert score(1, None)[2] == cy.CEM(elites=3)
    factory = {
        "_target_": "user_components.make_wrapper",
        "_partial_": False,
        "inner": {"_target_": "courtyard.kalman"},
    }
    assert build_component("estimator.mine", factory).inner is cy.kalman


def test_error_in_nested_target_names_its_key():
    body = {"_target_": "user_components.Wrapper", "inner": {"_target_": "courtyard.CEM", "elites": 99}}
    with pytest.raises(cy.InputError, match=r"planner\.mine\.inner\.elites must be"):
        build_component("planner.mine", body)
    with pytest.raises(cy.InputError, match=r"planner\.mine\.inner: cannot import"):
        build_component("planner.mine", body | {"inner": {"_target_": "user_components.absent"}})


def test_checkpoint_from_python_loads_as_saved_model(root, tmp_path):
    learner = cy.FittedPhysics()
    model = cy.load_checkpoint(root / "tests/data/run_v1/models/fitted_physics-5-sigma0.1.npz").model(learner)
    cy.save_checkpoint(tmp_path / "model.npz", model)
    saved = load_saved_component("model", {"path": str(tmp_path / "model.npz")}, [CONFIG_DIRECTORY], cy.Experiment())
    assert saved.trained.learner == learner


def test_checkpoint_cannot_name_code_to_run(root, tmp_path):
    arrays = dict(np.load(root / "tests/data/run_v1/models/fitted_physics-5-sigma0.1.npz"))
    header = json.loads(arrays["header"].item())
    header["settings"]["options"]["steps"] = {"_target_": "user_components.make_wrapper", "inner": 1}
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(cy.InputError, match="steps._target_=user_components.make_wrapper"):
        load_saved_component("model", {"path": str(tmp_path / "model.npz")}, [CONFIG_DIRECTORY], cy.Experiment())
