"""Beliefs in a courtyard whose constants are drawn for each episode."""

from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard.ball.randomize import Constants, Randomize, apply_constants
from courtyard.decision.observer import Observer
from courtyard.evaluation.belief_metrics import is_in_95_region
from courtyard.protocols import Belief, Problem, Truth
from courtyard.protocols.checks import create_contract_error, describe_value


class ConstantsObserver(Observer):
    """Drives the observer `component`, whose states may have the drawn constants after (x, y, vx, vy).

    Attributes:
        keeps_constants: Whether the rest of the agent can use such states. Otherwise the constants are dropped.
        knows_constants: Whether the agent is shown each episode's constants, as an experimental control.
        constants: Those constants.
    """

    keeps_constants: bool = eqx.field(default=False, static=True)
    knows_constants: bool = eqx.field(default=False, static=True)
    constants: Constants | None = None

    @property
    def is_privileged(self) -> bool:
        """Whether it is shown any truth."""
        return self.knows_constants or self.component.is_privileged

    def reveal(self, constants: Constants) -> Self:
        """Keep the episode's constants if the agent knows them."""
        return replace(self, constants=constants) if self.knows_constants else self

    def start(self, readings: Tree, known: Any, key: Key, actions: Array | None = None) -> Tree:
        """Start the estimator."""
        return self.component.start(readings, self._inform(known), key, actions)

    def update(self, carry: Tree, action: Action, reading: Tree, known: Any, key: Key) -> Tree:
        """Update the estimator."""
        return self.component.update(carry, action, reading, self._inform(known), key)

    def get_belief(self, carry: Tree, truth: Truth | None, known: Any, key: Key) -> Belief:
        """Return the estimator's belief, with the constants that the rest of the agent can use."""
        belief = self.component.get_belief(carry, truth, self._inform(known), key)
        if not known.is_state(belief.mean):
            raise create_contract_error("estimator", f"{describe_value(belief.mean)}, not shape (4,)")
        belief = jax.tree.map(lambda values: values.astype(float), belief)
        if not self.keeps_constants:
            return _drop_constants(belief)
        if self.constants is None:
            return belief
        append = jnp.vectorize(
            lambda ball: known.randomize.append_constants(ball, self.constants), signature="(a)->(b)"
        )
        return jax.tree.map(append, _drop_constants(belief))

    def decode(self, belief: Belief, known: Problem) -> Belief:
        """Return the belief over (x, y, vx, vy)."""
        return _drop_constants(belief)

    def covers_constants(self, belief: Belief, constants: Constants, known: Any) -> Array | None:
        """Return whether the belief's 95 % region of the constants holds the true ones."""
        if len(belief.mean) == 4:
            return None
        return is_in_95_region(belief.samples[:, 4:], known.randomize.append_constants(jnp.zeros(0), constants))

    def _inform(self, known: Any) -> Problem:
        if self.constants is None:
            return known
        return replace(known, world=apply_constants(known.world, self.constants), randomize=Randomize())


def _drop_constants(belief: Belief) -> Belief:
    return Belief(belief.mean[:4], belief.samples[:, :4])
