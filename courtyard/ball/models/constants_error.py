"""The error that uncertain constants of the physics cause in a filter's belief."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard.ball.physics import advance, apply_impulse
from courtyard.ball.rollout import simulate_path
from courtyard.ball.shapes import State
from courtyard.ball.world import World
from courtyard.decision.observer import NullObserver, Observer
from courtyard.protocols import Belief, Truth


class _Carry(NamedTuple):
    estimate: Tree
    sensitivity: Array  # of the belief's error to (friction, restitution, wx, wy)


class ConstantsErrorObserver(Observer):
    """Widens the belief of the observer `component` by the error that a draw of the constants causes.

    Up to the first decision, that error is a typical launch's. From there on it follows the linearised filter: each
    step adds to it, and each reading takes back the share given by the filter's gain.

    Attributes:
        scale: A square root of the constants' covariance.
    """

    scale: Any = None

    def start(self, readings: Tree, known: Any, key: Key, actions: Array | None = None) -> _Carry:
        """Start the filter, and the error of a typical launch."""

        def compute_last_state(constants: Array) -> State:
            world = replace_constants(known.world, constants)._replace(posts=())
            return simulate_path(known.task.launcher.get_prior()[0], world, None, known.schedule.first_step)[-1]

        sensitivity = jax.jacfwd(compute_last_state)(get_constants(known.world))
        return _Carry(self.component.start(readings, known, key, actions), sensitivity)

    def update(self, carry: _Carry, action: Action, reading: Tree, known: Any, key: Key) -> _Carry:
        """Update the filter and the error."""
        estimate = self.component.update(carry.estimate, action, reading, known, key)
        if isinstance(self.component, NullObserver):
            return carry

        def take_step(state: State, constants: Array) -> State:
            return advance(apply_impulse(state, action), replace_constants(known.world, constants))

        before, after = (self.component.get_belief(each, None, known, key) for each in (carry.estimate, estimate))
        by_state, by_constants = jax.jacfwd(take_step, (0, 1))(before.mean, get_constants(known.world))
        sensitivity = by_state @ carry.sensitivity + by_constants
        offsets = after.samples - after.mean
        covariance = offsets.T @ offsets[:, :2] / len(offsets)
        gain = reading.visible * covariance / jnp.maximum(known.sigma**2, jnp.diag(covariance).max() + 1e-12)
        return _Carry(estimate, sensitivity - gain @ sensitivity[:2])

    def get_belief(self, carry: _Carry, truth: Truth | None, known: Any, key: Key) -> Belief:
        """Add a draw of the error to each sample. A single state stays as it is."""
        mean, samples = belief = self.component.get_belief(carry.estimate, truth, known, key)
        if len(samples) == 1:
            return belief
        noise = sample_normals(create_fast_stream(jax.random.fold_in(key, 1)), 0, samples.size).reshape(-1, 4)
        return Belief(mean, samples + noise @ (carry.sensitivity @ self.scale).T)


def get_constants(world: World) -> Array:
    """Return (friction, restitution, wx, wy)."""
    return jnp.array([world.friction, world.restitution, *(world.wind or (0, 0))])


def replace_constants(world: World, constants: Array) -> World:
    """Invert `get_constants`."""
    return world._replace(friction=constants[0], restitution=constants[1], wind=(constants[2], constants[3]))
