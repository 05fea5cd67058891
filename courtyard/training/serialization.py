"""Pytrees as JSON and named arrays, with no pickle and no name of any code."""

import copy
import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from courtyard.errors import InputError

CONSTANT_TYPES = bool, int, float, str

type Arrays = dict[str, np.ndarray]


def is_plain(tree: Any) -> bool:
    """Return whether JSON keeps the structure of `tree`. A tuple comes back as a list, which unpacks the same."""
    if type(tree) is dict:
        return all(isinstance(name, str) and is_plain(value) for name, value in tree.items())
    return all(map(is_plain, tree)) if type(tree) in (list, tuple) else tree is None or eqx.is_array_like(tree)


def encode_arrays(arrays: dict[str, Any]) -> tuple[Arrays, dict[str, str]]:
    """Return arrays that `.npz` can hold, and the dtype of each that is stored as raw bits, such as bfloat16."""
    encoded, dtypes = {}, {}
    for name, values in arrays.items():
        if jax.dtypes.issubdtype(values.dtype, jax.dtypes.prng_key):
            values, dtypes[name] = jax.random.key_data(values), f"key:{jax.random.key_impl(values)}"
        elif values.dtype.isbuiltin != 1:
            values, dtypes[name] = np.asarray(values).view(f"u{values.dtype.itemsize}"), values.dtype.name
        encoded[name] = np.asarray(values)
    return encoded, dtypes


def decode_array(values: np.ndarray, dtype: str | None) -> jax.Array:
    """Invert `encode_arrays` for one array."""
    kind, _, implementation = (dtype or "").partition(":")
    if kind == "key":  # a file of release 0.2.0 names no implementation
        return jax.random.wrap_key_data(jnp.asarray(values), impl=implementation or None)
    return jnp.asarray(values.view(jnp.dtype(dtype)) if dtype else values)


def flatten_arrays(tree: Any) -> dict[str, Any]:
    """Return the arrays of `tree` by their paths."""
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree) if _is_array(leaf)}


def replace_leaves(tree: Any, leaves: dict[str, Any]) -> Any:
    """Return `tree` with each leaf whose path is in `leaves` replaced."""
    return jax.tree.map_with_path(lambda path, leaf: leaves.get(jax.tree_util.keystr(path), leaf), tree)


def describe_constants(tree: Any) -> dict[str, Any]:
    """Return the numbers and strings in `tree` that are not arrays, static fields included, by their paths."""
    leaves = jax.tree.leaves_with_path(tree)
    constants = {jax.tree_util.keystr(path): leaf for path, leaf in leaves if isinstance(leaf, CONSTANT_TYPES)}
    _map_constants(constants.setdefault, tree)
    return constants


def fill_template(template: Any, arrays: dict[str, Any], constants: dict[str, Any]) -> Any:
    """Return `template` with the stored values, if it has the stored structure.

    Leaves and floats can be learned, so they are restored. Other static fields are structure, and must be equal.
    """
    for path in flatten_arrays(template).keys() ^ arrays.keys():
        raise InputError(f"The checkpoint and the learner's parameters differ: only one has the array {path}.")

    def restore_constant(path: str, value: Any) -> Any:
        stored = constants.get(path, value)
        if stored != value and not isinstance(stored, float):
            raise InputError(f"The checkpoint has {path}={stored!r}, but the learner builds {value!r}.")
        return value if stored == value else stored

    return _map_constants(restore_constant, replace_leaves(template, constants | arrays))


def _map_constants(function: Callable[[str, Any], Any], node: Any, path: str = "") -> Any:
    """Apply `function(path, value)` to each constant. Only the containers of a changed constant are copied."""
    if isinstance(node, CONSTANT_TYPES):
        return function(path, node)
    if is_record := dataclasses.is_dataclass(node) and not isinstance(node, type):
        children: dict[Any, Any] = {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}
    elif isinstance(node, dict | list | tuple):
        children = node if isinstance(node, dict) else dict(enumerate(node))
    else:
        return node
    mapped = {
        key: _map_constants(function, child, f"{path}.{key}" if is_record else f"{path}[{key!r}]")
        for key, child in children.items()
    }
    if all(mapped[key] is child for key, child in children.items()):
        return node
    if isinstance(node, tuple):
        return getattr(node, "_make", tuple)(mapped.values())
    node = copy.copy(node)
    for key, child in mapped.items():
        (object.__setattr__ if is_record else operator.setitem)(node, key, child)
    return node


def _is_array(leaf: Any) -> bool:
    return eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)
