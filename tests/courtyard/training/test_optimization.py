import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import courtyard as cy

OPTIMIZERS = {
    "reduce_on_plateau": lambda schedule: optax.chain(optax.sgd(schedule), optax.contrib.reduce_on_plateau()),
    "polyak_sgd": lambda schedule: optax.polyak_sgd(),
    "lbfgs": lambda schedule: optax.lbfgs(),
    "sophia": lambda schedule: optax.contrib.sophia(schedule, weight_decay=0),
    "sam": lambda schedule: optax.contrib.sam(optax.sgd(schedule), optax.sgd(0.01), opaque_mode=True),
    "no_extra_arguments": lambda schedule: optax.scale(-0.1),
}


def ignore_report(losses, progress):
    pass


def compute_squared_distance(member, target, key, progress):
    return jnp.sum((member["position"] - target) ** 2)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_gets_its_extra_arguments(name):
    members, target = {"position": jnp.array([[0.0, 0.0], [3.0, 1.0]])}, jnp.array([1.0, 2.0])
    arguments = members, target, jax.random.key(0), ignore_report, 400, 0.2, OPTIMIZERS[name]
    trained = cy.train_ensemble(compute_squared_distance, *arguments)
    np.testing.assert_allclose(trained["position"], [target, target], atol=0.05)


class NormalizedNetwork(nnx.Module):
    def __init__(self, rngs):
        self.norm, self.linear = nnx.BatchNorm(1, momentum=0.9, rngs=rngs), nnx.Linear(1, 1, rngs=rngs)

    def __call__(self, inputs):
        return self.linear(self.norm(inputs))


def compute_regression_loss(network, inputs, key, progress):
    return jnp.mean((network(inputs) - (inputs - 5)) ** 2)


def create_adamw(schedule):
    return optax.adamw(schedule, weight_decay=0.01)


def test_batch_norm_updates_its_running_statistics():
    inputs = jnp.linspace(3, 7, 32)[:, None]
    members = jax.vmap(lambda key: NormalizedNetwork(nnx.Rngs(key)))(jax.random.split(jax.random.key(0), 2))
    arguments = members, inputs, jax.random.key(0), ignore_report, 200, 0.1, create_adamw
    trained = cy.train_ensemble(compute_regression_loss, *arguments)
    np.testing.assert_allclose(trained.norm.mean[...], 5, rtol=1e-5)
    np.testing.assert_allclose(trained.norm.var[...], inputs.var(), rtol=1e-5)
    network = jax.tree.map(lambda values: values[1], trained)
    network.eval()
    np.testing.assert_allclose(network(inputs[:3]), inputs[:3] - 5, atol=0.05)
