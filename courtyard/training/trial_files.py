"""Trials as `.npz` files."""

from pathlib import Path

import numpy as np

from courtyard._internal.files import read_arrays, write_arrays
from courtyard.ball.task import AnyTask
from courtyard.errors import InputError
from courtyard.training.trial_checks import validate_trials
from courtyard.training.trials import Trials

FORMAT_VERSION = 1


def save_trials(path: Path | str, trials: Trials) -> None:
    """Write trials atomically.

    Args:
        path: The `.npz` file.
        trials: The trials.
    """
    arrays = {name: values for name, values in trials._asdict().items() if values is not None}
    write_arrays(path, {"format_version": FORMAT_VERSION, **arrays})


def load_trials(path: Path | str, task: AnyTask) -> Trials:
    """Read and check trials. If the file has readings but no `sigma`, it is estimated from them.

    Args:
        path: An `.npz` file whose arrays are named as the fields of `Trials`. Other arrays are ignored.
        task: The task that the trials must fit.
    """
    arrays = read_arrays(path, "the trials", ("format_version", *Trials._fields))
    version = arrays.pop("format_version", np.array(FORMAT_VERSION)).tolist()
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}.")
    return validate_trials(Trials(*(arrays.get(name) for name in Trials._fields)), task, str(path))
