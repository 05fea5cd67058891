"""Trials as `.npz` files. The arrays of a pytree are named by their paths, as in `readings.angle`."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from courtyard._internal.files import read_arrays, write_arrays
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.trial_checks import describe_trials, format_array_name
from courtyard.training.trials import Trials

FORMAT_VERSION = 1


def save_trials(path: Path | str, trials: Trials) -> None:
    """Write trials atomically.

    Args:
        path: The `.npz` file.
        trials: The trials.
    """
    arrays = dict(zip(jax.tree.leaves(_name_arrays(trials)), jax.tree.leaves(trials), strict=True))
    write_arrays(path, {"format_version": FORMAT_VERSION, **arrays})


def read_trials(path: Path | str, known: Problem) -> Trials:
    """Return the trials of a file, in the structure of `known`'s states and readings, without checking them."""
    names = _name_arrays(describe_trials(known, 1))
    arrays = read_arrays(path, "the trials", ("format_version", *jax.tree.leaves(names)))
    version = arrays.pop("format_version", np.array(FORMAT_VERSION)).tolist()
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}.")

    def assemble_field(field_names: Any) -> Any:
        missing = [name for name in jax.tree.leaves(field_names) if name not in arrays]
        if 0 < len(missing) < len(jax.tree.leaves(field_names)):
            raise InputError(f"{path} lacks the array {missing[0]}.")
        return None if missing else jax.tree.map(arrays.get, field_names)

    return Trials(*map(assemble_field, names))


def _name_arrays(trials: Trials) -> Trials:
    return jax.tree.map_with_path(lambda path, _: format_array_name(path[0].name, path[1:]), trials)
