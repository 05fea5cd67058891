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
from courtyard.ball.launcher import Launcher
from courtyard.ball.task import ControlTask, Task
from courtyard.ball.world import World, validate_world
from courtyard.errors import InputError
from courtyard.protocols import Known
from courtyard.training.learner import Params
from courtyard.training.serialization import (
    decode_array,
    describe_constants,
    encode_arrays,
    fill_template,
    flatten_arrays,
    is_plain,
)
from courtyard.training.trained import TemplateInputs, Trained, withhold_constants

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
    """

    params: Params
    horizon: int
    learner: str
    options: dict[str, Any]
    settings: dict[str, Any]
    template_inputs: TemplateInputs | None = None
    constants: dict[str, Any] | None = None

    def model(self, learner: Any) -> Trained:
        """Return the trained component.

        Args:
            learner: A learner of the same class and options as the one that was trained.
        """
        name, options = type(learner).__name__, _get_options(learner)
        if name != self.learner or any(options.get(key) != value for key, value in self.options.items()):
            raise InputError(f"The model was trained by {self.learner} with {self.options}, not by {learner!r}.")
        params, inputs = self.params, self.template_inputs
        if inputs is not None:
            template = learner.build_template(inputs.example, inputs.known, jax.random.key(0))
            params = fill_template(template, params, self.constants or {})
        return Trained(params, learner, self.horizon, inputs)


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
        tree = {"arrays": flatten_arrays(tree), "example": inputs.example}
        template = {"known": _encode_known(inputs.known), "constants": describe_constants(model.params)}
    leaves, structure = jax.tree.flatten(tree)
    arrays, dtypes = encode_arrays({f"array_{index}": jax.numpy.asarray(leaf) for index, leaf in enumerate(leaves)})
    header = {
        "format": FORMAT,
        "version": 2 if dtypes or template else 1,
        "learner": type(model.learner).__name__,
        "options": _get_options(model.learner),
        "horizon": model.horizon,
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
        return Checkpoint(tree, *description)
    inputs = TemplateInputs(tree["example"], _decode_known(template["known"]))
    return Checkpoint(tree["arrays"], *description, inputs, template["constants"])


def _encode_known(known: Known) -> dict[str, Any]:
    world = {name: getattr(known.world, name) for name in ("curtain", "jolt", "posts")}
    return {"world": world, "task": asdict(known.task), "sigma": known.sigma}


def _decode_known(stored: dict[str, Any]) -> Known:
    options = stored["task"] | {"launcher": Launcher(**stored["task"]["launcher"])}
    task = Task(**options) if "nudge_step" in options else ControlTask(**options)
    return Known(withhold_constants(validate_world(World(**stored["world"]))), task, stored["sigma"])


def _get_options(learner: Any) -> dict[str, Any]:
    """Return a dataclass's fields as JSON keeps them. Any that it cannot keep become null."""
    names = [field.name for field in fields(learner) if field.init] if is_dataclass(learner) else []
    return json.loads(json.dumps({name: getattr(learner, name) for name in names}, default=lambda _: None))
