"""Pytrees as JSON and named arrays, with no pickle and no name of any code."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from courtyard.errors import InputError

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
            values, dtypes[name] = jax.random.key_data(values), "key"
        elif values.dtype.isbuiltin != 1:
            values, dtypes[name] = np.asarray(values).view(f"u{values.dtype.itemsize}"), values.dtype.name
        encoded[name] = np.asarray(values)
    return encoded, dtypes


def decode_array(values: np.ndarray, dtype: str | None) -> jax.Array:
    """Invert `encode_arrays` for one array."""
    if dtype == "key":
        return jax.random.wrap_key_data(jnp.asarray(values))
    return jnp.asarray(values.view(jnp.dtype(dtype)) if dtype else values)


def flatten_arrays(tree: Any) -> dict[str, Any]:
    """Return the arrays of `tree` by their paths."""
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree) if _is_array(leaf)}


def describe_constants(tree: Any) -> dict[str, Any]:
    """Return the numbers and strings in `tree` that are not arrays, static fields included, by their paths."""

    def visit(path: str, node: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(node, bool | int | float | str):
            yield path, node
        elif dataclasses.is_dataclass(node) and not isinstance(node, type):
            for field in dataclasses.fields(node):
                yield from visit(f"{path}.{field.name}", getattr(node, field.name, None))
        elif isinstance(node, dict | list | tuple):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from visit(f"{path}[{key!r}]", child)

    return dict(visit("", tree))


def fill_template(template: Any, arrays: dict[str, Any], constants: dict[str, Any]) -> Any:
    """Return `template` with the stored `arrays`, if its paths and constants are the stored ones."""
    for path in flatten_arrays(template).keys() ^ arrays.keys():
        raise InputError(f"The checkpoint and the learner's parameters differ: only one has the array {path}.")
    for path, value in describe_constants(template).items():
        if constants.get(path, value) != value:
            raise InputError(f"The checkpoint has {path}={constants[path]!r}, but the learner builds {value!r}.")
    return jax.tree.map_with_path(lambda path, leaf: arrays.get(jax.tree_util.keystr(path), leaf), template)


def _is_array(leaf: Any) -> bool:
    return eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)
