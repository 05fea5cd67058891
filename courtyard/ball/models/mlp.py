"""A multilayer perceptron with a linear shortcut, in the layout of `ending_net`'s version 1 checkpoints."""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard.training.learner import Params


def init_mlp(key: Key, sizes: Sequence[int]) -> Params:
    """Return random parameters for layers of `sizes`, from the inputs to the outputs."""
    shapes = list(pairwise(sizes))
    noise = jax.random.normal(key, (len(shapes), max(sizes), max(sizes)))
    weights = [noise[layer, :rows, :columns] / rows**0.5 for layer, (rows, columns) in enumerate(shapes)]
    return {
        "weights": weights,
        "biases": [jnp.zeros(columns) for _, columns in shapes],
        "shortcut": jnp.zeros((sizes[0], sizes[-1])),
    }


def apply_mlp(params: Params, inputs: Array) -> Array:
    """Return the outputs for `inputs`, along the last axis."""
    *hidden, (last_weights, last_bias) = zip(params["weights"], params["biases"], strict=True)
    values = inputs
    for weights, bias in hidden:
        values = jax.nn.relu(values @ weights + bias)
    return values @ last_weights + last_bias + inputs @ params["shortcut"]
