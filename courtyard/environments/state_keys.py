"""Random keys inside another library's state. An agent that saw one would know the future noise."""

from dataclasses import dataclass

import jax

from courtyard._internal.arrays import Key, Tree


@jax.tree_util.register_static
@dataclass(frozen=True)
class KeyPlaceholder:
    """Marks the position of an array of keys in a state, and holds no data."""

    shape: tuple[int, ...]


def remove_keys(state: Tree) -> Tree:
    """Return `state` with a placeholder for each array of keys."""

    def remove_key(leaf: Tree) -> Tree:
        is_key = isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        return KeyPlaceholder(leaf.shape) if is_key else leaf

    return jax.tree.map(remove_key, state)


def insert_keys(state: Tree, key: Key) -> Tree:
    """Return `state` with independent keys, derived from `key`, for its placeholders."""
    leaves, structure = jax.tree.flatten(state, is_leaf=lambda node: isinstance(node, KeyPlaceholder))
    filled = (
        jax.random.split(jax.random.fold_in(key, index), leaf.shape) if isinstance(leaf, KeyPlaceholder) else leaf
        for index, leaf in enumerate(leaves)
    )
    return jax.tree.unflatten(structure, filled)
