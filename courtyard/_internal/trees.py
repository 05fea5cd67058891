"""Operations on pytrees of arrays, such as states, observations and beliefs."""

import math
from dataclasses import dataclass
from typing import Any, dataclass_transform

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Tree


@dataclass_transform(frozen_default=True, field_specifiers=(eqx.field,))
class Record:
    """The base of the core's own pytrees: frozen dataclasses, in which `eqx.field(static=True)` marks a static field.

    An evaluation builds and flattens dozens of them, which as `equinox.Module`s would take as long as a small kernel.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False)(cls))


@dataclass(frozen=True)
class Layout:
    """The structure of a pytree, and the shapes and dtypes of its arrays. It is hashable, so it can be static."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[Any, ...]

    @classmethod
    def from_tree(cls, tree: Tree) -> Layout:
        """Return the layout of a pytree of arrays, or of their shapes."""
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple(leaf.shape for leaf in leaves), tuple(leaf.dtype for leaf in leaves))

    @property
    def size(self) -> int:
        """The number of elements in all arrays."""
        return sum(map(math.prod, self.shapes))

    def matches(self, tree: Tree) -> bool:
        """Return whether `tree` has this structure and these shapes."""
        leaves, structure = jax.tree.flatten(tree)
        return structure == self.structure and tuple(map(np.shape, leaves)) == self.shapes

    def create_zeros(self, *batch_shape: int) -> Tree:
        """Return a pytree of zeros, with `batch_shape` before each array's own."""
        specifications = zip(self.shapes, self.dtypes, strict=True)
        return self.structure.unflatten(jnp.zeros(batch_shape + shape, dtype) for shape, dtype in specifications)

    def unflatten(self, vector: Array) -> Tree:
        """Invert `flatten`. Integers and booleans are rounded."""
        pieces = jnp.split(vector, np.cumsum([math.prod(shape) for shape in self.shapes])[:-1])
        return self.structure.unflatten(
            (piece if jnp.issubdtype(dtype, jnp.floating) else piece.round()).astype(dtype).reshape(shape)
            for piece, shape, dtype in zip(pieces, self.shapes, self.dtypes, strict=True)
        )

    def __str__(self) -> str:
        return f"shape {self.structure.unflatten(self.shapes)}"


def flatten(tree: Tree) -> Array:
    """Return all elements of `tree` as one vector of floats."""
    return jnp.concatenate([jnp.ravel(leaf).astype(float) for leaf in jax.tree.leaves(tree)])


def count_rows(tree: Tree) -> int:
    """Return the length of the first axis that all arrays of `tree` share."""
    return len(jax.tree.leaves(tree)[0])


def get_rows[T](tree: T, index: Any) -> T:
    """Index every array of `tree`."""
    return jax.tree.map(lambda values: values[index], tree)


def repeat_rows[T](tree: T, count: int) -> T:
    """Broadcast a first axis of length 1 or `count` to `count`."""
    return jax.tree.map(lambda values: jnp.broadcast_to(values, (count, *values.shape[1:])), tree)


def concatenate[T](*trees: T) -> T:
    """Join pytrees along the first axis."""
    return jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *trees)


def select[T](condition: Any, if_true: T, if_false: T) -> T:
    """Apply `jnp.where`, with a scalar `condition`, to every array."""
    return jax.tree.map(lambda first, second: jnp.where(condition, first, second), if_true, if_false)


def mask[T](is_kept: Any, tree: T) -> T:
    """Return `tree` if the scalar `is_kept` is true, and zeros otherwise."""
    return select(is_kept, tree, jax.tree.map(jnp.zeros_like, tree))


def is_finite(tree: Tree) -> Array:
    """Return whether `tree` holds no NaN and no infinity."""
    return jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)]).all()


def encode_nan[T](tree: T) -> T:
    """Replace NaN with infinity in a result of compiled code, where `jax.debug_nans` would stop at a missing value."""
    return _map_floats(lambda values: jnp.where(jnp.isnan(values), jnp.inf, values), tree)


def decode_nan[T](tree: T) -> T:
    """Invert `encode_nan`, on the host."""
    return _map_floats(lambda values: np.where(np.isinf(values), np.nan, values), tree)


def _map_floats[T](function: Any, tree: T) -> T:
    return jax.tree.map(lambda leaf: function(leaf) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf, tree)
