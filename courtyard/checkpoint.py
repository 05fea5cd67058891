"""A trained component as an `.npz` file: its arrays, and a JSON header. The file names no code to run.

Version 1 holds dicts and lists of NumPy's dtypes, and the header's `params` gives their layout. Version 2 is written
only for anything else: it adds `dtypes`, and for other pytrees `template`, the inputs of `Learner.build_template`.
"""

import json
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax

from courtyard._internal.files import read_arrays, write_arrays
from courtyard._internal.trees import Layout
from courtyard.ball.launcher import Launcher
from courtyard.ball.problem import Courtyard
from courtyard.ball.randomize import Randomize
from courtyard.ball.task import TASK_TYPES, get_task_kind
from courtyard.ball.task_problems import create_courtyard
from courtyard.ball.world import World, validate_world
from courtyard.errors import InputError
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.protocols import Box, Disc, Problem, Schedule
from courtyard.protocols.adapter import AdaptedProblem
from courtyard.training.learner import Params
from courtyard.training.serialization import (
    decode_array,
    describe_constants,
    encode_arrays,
    fill_template,
    flatten_arrays,
    is_plain,
)
from courtyard.training.trained import TemplateInputs, Trained
from courtyard.training.trial_checks import describe_trials

FORMAT, FORMAT_VERSIONS = "courtyard-model", (1, 2)


class Checkpoint(NamedTuple):
    """The contents of a checkpoint file.

    Attributes:
        params: The parameters if they are dicts and lists of arrays, else their arrays by path.
        horizon: `task.horizon` in training.
        learner: The name of the learner's class.
        options: The learner's fields.
        settings: What was passed to `save_checkpoint`.
        template_inputs: What rebuilds the structure of other parameters.
        constants: The numbers and strings in that structure, by path.
        belief_size: The size of the flattened beliefs that a policy was trained on.
    """

    params: Params
    horizon: int
    learner: str
    options: dict[str, Any]
    settings: dict[str, Any]
    template_inputs: TemplateInputs | None = None
    constants: dict[str, Any] | None = None
    belief_size: int | None = None

    def model(self, learner: Any, experiment: BaseExperiment | None = None) -> Trained:
        """Return the trained component.

        Args:
            learner: A learner of the same class and options as the one that was trained.
            experiment: Supplies the environment or the sensor. It is needed only if its states or observations are
                pytrees other than dicts and lists of arrays, and so are the parameters.
        """
        name, options = type(learner).__name__, _get_options(learner)
        if name != self.learner or any(options.get(key) != value for key, value in self.options.items()):
            raise InputError(f"The model was trained by {self.learner} with {self.options}, not by {learner!r}.")
        params, inputs = self.params, self.template_inputs
        if inputs is not None:
            inputs = TemplateInputs(_restore_example(inputs.example, experiment), inputs.known)
            template = learner.build_template(inputs.example, inputs.known, jax.random.key(0))
            params = fill_template(template, params, self.constants or {})
        return Trained(params, learner, self.horizon, inputs, self.belief_size)


def save_checkpoint(path: Path | str, model: Trained, settings: dict[str, Any] | None = None) -> None:
    """Write a trained component atomically.

    Args:
        path: The `.npz` file.
        model: From `learn`. If its parameters are not dicts and lists of arrays, the file includes its trials.
        settings: Anything in JSON to keep with it.
    """
    tree, template = model.params, None
    if not is_plain(tree):
        if (inputs := model.template_inputs) is None:
            raise InputError("Only learn can make a model whose parameters are not dicts and lists of arrays.")
        tree = {"arrays": flatten_arrays(tree), "example": _encode_example(inputs.example)}
        template = {"known": _encode_known(inputs.known), "constants": describe_constants(model.params)}
    leaves, structure = jax.tree.flatten(tree)
    arrays, dtypes = encode_arrays({f"array_{index}": jax.numpy.asarray(leaf) for index, leaf in enumerate(leaves)})
    header = {
        "format": FORMAT,
        "version": 2 if dtypes or template else 1,
        "learner": type(model.learner).__name__,
        "options": _get_options(model.learner),
        "horizon": model.horizon,
        "belief_size": model.belief_size,
        "settings": settings or {},
        "params": jax.tree.unflatten(structure, list(arrays)),
        "dtypes": dtypes,
        "template": template,
    }
    write_arrays(path, {"header": json.dumps(header), **arrays})


def load_checkpoint(path: Path | str) -> Checkpoint:
    """Read a checkpoint. Call `.model(learner)` on the result.

    Args:
        path: A file from `save_checkpoint`, or from a run's `models` directory.
    """
    arrays = read_arrays(path, "the model")
    try:
        header = json.loads(arrays["header"].item())
        if header["format"] == FORMAT and header["version"] in FORMAT_VERSIONS:
            return _decode_checkpoint(header, arrays)
        found = f"{header['format']} version {header['version']}"
    except KeyError, TypeError, ValueError:
        raise InputError(f"{path} is not a Courtyard model, or parts of it are missing.") from None
    raise InputError(f"{path} is {found}; this release reads {FORMAT} up to version {FORMAT_VERSIONS[-1]}.")


def _decode_checkpoint(header: dict[str, Any], arrays: dict[str, Any]) -> Checkpoint:
    tree = jax.tree.map(lambda name: decode_array(arrays[name], header.get("dtypes", {}).get(name)), header["params"])
    description = int(header["horizon"]), header["learner"], dict(header["options"]), dict(header["settings"])
    if (template := header.get("template")) is None:
        return Checkpoint(tree, *description, belief_size=header.get("belief_size"))
    inputs = TemplateInputs(tree["example"], _decode_known(template["known"]))
    belief_size = len(inputs.example["belief"]) if "belief" in inputs.example else None
    return Checkpoint(tree["arrays"], *description, inputs, template["constants"], belief_size)


def _encode_example(example: dict[str, Any]) -> dict[str, Any]:
    """Return the trials with each pytree that JSON cannot keep as its leaves, under a marked name."""
    plain = {name: tree for name, tree in example.items() if is_plain(tree)}
    return plain | {f"{name}_leaves": jax.tree.leaves(tree) for name, tree in example.items() if name not in plain}


def _restore_example(example: dict[str, Any], experiment: BaseExperiment | None) -> dict[str, Any]:
    """Invert `_encode_example`."""
    restored = dict(example)
    for name in ("states", "readings"):
        if (leaves := restored.pop(f"{name}_leaves", None)) is not None:
            if experiment is None:
                raise InputError(f"The checkpoint cannot name the class of its {name}. Pass the experiment to .model.")
            structure: Any = jax.tree.structure(getattr(describe_trials(experiment.create_problem(), 1), name))
            if structure.num_leaves != len(leaves):
                raise InputError(f"The checkpoint was trained on other {name} than this environment's, {structure}.")
            restored[name] = structure.unflatten(leaves)
    return restored


def _encode_known(known: Problem) -> dict[str, Any]:
    """Return what `fit` may read of `known`."""
    if isinstance(known, Courtyard):
        world = {name: getattr(known.world, name) for name in ("curtain", "jolt", "posts")}
        return {"world": world, "task": asdict(known.task), "sigma": known.sigma, "randomize": known.randomize.ranges}
    space = known.action_space
    limits = (
        {"low": space.low.tolist(), "high": space.high.tolist()}
        if isinstance(space, Box)
        else {"radius": float(space.radius)}
    )
    return {"environment": known.name, "max_steps": known.max_steps, "action_space": limits}


def _decode_known(stored: dict[str, Any]) -> Problem:
    if "environment" in stored:
        space = (Disc if "radius" in stored["action_space"] else Box)(**stored["action_space"])
        layout, schedule = Layout.from_tree(None), Schedule(stored["max_steps"])  # the example has the shapes
        return AdaptedProblem(None, space, stored["environment"], schedule, layout, layout).withhold_constants()
    options = stored["task"] | {"launcher": Launcher(**stored["task"]["launcher"])}
    task = TASK_TYPES[get_task_kind(options)](**options)
    world, randomize = validate_world(World(**stored["world"])), Randomize(**stored.get("randomize", {}))
    return create_courtyard(world, task, stored["sigma"], randomize=randomize).withhold_constants()


def _get_options(learner: Any) -> dict[str, Any]:
    """Return a dataclass's fields as JSON keeps them. Any that it cannot keep become null."""
    names = [field.name for field in fields(learner) if field.init] if is_dataclass(learner) else []
    return json.loads(json.dumps({name: getattr(learner, name) for name in names}, default=lambda _: None))
