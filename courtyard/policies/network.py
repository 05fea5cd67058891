"""The network of the learned policies, and the normalisation of its input."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard.protocols import ActionSpace

# Adam moves each parameter by about the learning rate per update. These gains make the bias learn fastest, then the
# linear part, and the hidden layer slowest: the order in which few trials can determine them.
BIAS_GAIN = 3.5
HIDDEN_GAIN = 0.25


class Network(eqx.Module):
    """A linear map plus one hidden layer of tanh units. Its output starts at zero.

    Args:
        input_size: The size of the input.
        hidden: The number of hidden units.
        output_size: The size of the output.
        key: A random key for the initial weights.
    """

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    linear_weights: Array
    bias: Array

    def __init__(self, input_size: int, hidden: int, output_size: int, key: Key) -> None:
        self.hidden_weights, self.hidden_bias = jax.random.normal(key, (input_size, hidden)) / 3, jnp.zeros(hidden)
        self.output_weights = jnp.zeros((hidden, output_size))
        self.linear_weights, self.bias = jnp.zeros((input_size, output_size)), jnp.zeros(output_size)

    def __call__(self, inputs: Float[Array, "*batch input"]) -> Float[Array, "*batch output"]:
        """Return the output for one input or for a batch."""
        hidden = jnp.tanh(inputs @ self.hidden_weights + self.hidden_bias)
        return BIAS_GAIN * self.bias + inputs @ self.linear_weights + HIDDEN_GAIN * hidden @ self.output_weights


class Whitening(eqx.Module):
    """An affine map that decorrelates inputs. It is set from their moments, and has no gradient."""

    mean: Float[Array, " size"]
    matrix: Float[Array, "size size"]

    @classmethod
    def from_moments(cls, mean: Array, covariance: Array, ridge: Scalar) -> Whitening:
        """Scale directions whose variance is well above `ridge` to variance 1, and damp those well below it."""
        variances, directions = jnp.linalg.eigh(covariance)
        variances = jnp.maximum(variances, 0)
        return cls(mean, (directions * jnp.sqrt(variances) / (variances + ridge)) @ directions.T)

    def __call__(self, inputs: Float[Array, "*batch size"]) -> Float[Array, "*batch size"]:
        """Return the whitened inputs."""
        return (inputs - jax.lax.stop_gradient(self.mean)) @ jax.lax.stop_gradient(self.matrix)


class Actor(eqx.Module):
    """Maps the mean of a belief to a flattened action in the isotropic action space."""

    whitening: Whitening
    network: Network

    @classmethod
    def create(cls, belief_size: int, hidden: int, action_size: int, key: Key) -> Actor:
        """Return an actor whose action is zero."""
        whitening = Whitening(jnp.zeros(belief_size), jnp.eye(belief_size))
        return cls(whitening, Network(belief_size, hidden, action_size, key))

    def __call__(self, beliefs: Float[Array, "*batch size"]) -> Float[Array, "*batch action"]:
        """Return the action for one belief or for a batch."""
        return self.network(self.whitening(beliefs))


def unflatten_action(vector: Array, space: ActionSpace) -> Action:
    """Return the action in `space` for one output of an `Actor`."""
    return space.from_isotropic(vector.reshape(space.shape))
