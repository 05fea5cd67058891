"""From readings to a belief: the one form in which the core drives every kind of estimator."""

from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.rng import split_key
from courtyard._internal.trees import Layout, Record, count_rows, get_rows
from courtyard.protocols import Belief, Privileged, Problem, Truth
from courtyard.protocols.checks import create_contract_error, describe_value, require_arrays, require_layout


class Observer(Record):
    """Drives a `Filter`. Its subclasses drive the other kinds of estimator.

    Attributes:
        component: The estimator.
        is_latent: Whether it declares that its states are not the environment's.
        decodes_position: Whether it has `decode_position`.
        has_free_layout: Whether its states may have any layout, since no other component's model reads them.
        width: The memory of one episode, in simulator rollouts.
    """

    component: Any = None
    is_latent: bool = eqx.field(default=False, static=True)
    decodes_position: bool = eqx.field(default=False, static=True)
    has_free_layout: bool = eqx.field(default=False, static=True)
    width: int = eqx.field(default=0, static=True)

    @property
    def is_privileged(self) -> bool:
        """Whether it is shown any truth."""
        return isinstance(self.component, Privileged)

    def reveal(self, constants: dict[str, Array]) -> Self:
        """Return the observer of an episode with these drawn constants. Only a privileged one keeps them."""
        return self

    def covers_constants(self, belief: Belief, constants: dict[str, Array], known: Problem) -> Array | None:
        """Return whether `belief` covers the drawn constants, or None if it has none."""
        return None

    def start(self, readings: Tree, known: Problem, key: Key, actions: Array | None = None) -> Tree:
        """Return the carry after `readings`, from step 0 on. `actions` lie between them, and are zero by default."""
        keys = split_key(key, count_rows(readings))
        carry = self.component.init(get_rows(readings, 0), known, keys[0])
        if len(keys) == 1:
            return carry

        def update(carry: Tree, inputs: tuple[Action, Tree, Key]) -> tuple[Tree, None]:
            return self.component.update(carry, inputs[0], inputs[1], known, inputs[2]), None

        actions = jnp.zeros((len(keys) - 1, *known.action_space.shape)) if actions is None else actions
        return jax.lax.scan(update, carry, (actions, get_rows(readings, slice(1, None)), keys[1:]))[0]

    def update(self, carry: Tree, action: Action, reading: Tree, known: Problem, key: Key) -> Tree:
        """Return the carry one step later."""
        return self.component.update(carry, action, reading, known, key)

    def get_belief(self, carry: Tree, truth: Truth | None, known: Problem, key: Key) -> Belief:
        """Return the belief at the latest reading. Only a privileged estimator is shown `truth`."""
        return self.validate_belief(self.component.get_belief(carry, known, key), known)

    def validate_belief(self, value: Any, known: Problem) -> Belief:
        """Return what the estimator returned as a `Belief`. A single state is a belief with one sample."""
        mean = value.mean if isinstance(value, Belief) else value
        if self.is_latent or self.has_free_layout:
            mean = require_arrays("The estimator", mean)
        else:
            mean = require_layout("estimator", mean, known.state_layout)
        if not isinstance(value, Belief):
            return Belief(mean, get_rows(mean, None))
        count = (*jnp.shape((*jax.tree.leaves(value.samples), 0)[0]), 0)[0]
        if not count:
            raise create_contract_error("estimator", f"samples of {describe_value(value.samples)}")
        expected = Layout.from_tree(jax.eval_shape(lambda: Layout.from_tree(mean).create_zeros(count)))
        return Belief(mean, require_layout("estimator", value.samples, expected))

    def decode(self, belief: Belief, known: Problem) -> Belief | None:
        """Return a belief over the environment's states, else one over positions, or None if it is neither."""
        if self.decodes_position and known.has_positions:
            decode = self.component.decode_position
            return Belief(decode(belief.mean), jax.vmap(decode)(belief.samples))
        return belief if not self.is_latent and known.state_layout.matches(belief.mean) else None


class NullObserver(Observer):
    """Keeps no carry."""

    def start(self, readings: Tree, known: Problem, key: Key, actions: Array | None = None) -> Tree:
        """Return no carry."""
        return None

    def update(self, carry: Tree, action: Action, reading: Tree, known: Problem, key: Key) -> Tree:
        """Return the carry unchanged."""
        return carry


class HistoryObserver(NullObserver):
    """Drives an `Estimator`, which sees all readings up to an episode's one decision."""

    def start(self, readings: Tree, known: Problem, key: Key, actions: Array | None = None) -> Tree:
        """Keep the readings."""
        return readings

    def get_belief(self, carry: Tree, truth: Truth | None, known: Problem, key: Key) -> Belief:
        """Call the estimator."""
        return self.validate_belief(self.component(carry, known, key), known)


class PrivilegedObserver(NullObserver):
    """Drives a `Privileged` control. This is the only place where the truth reaches an agent."""

    def get_belief(self, carry: Tree, truth: Truth | None, known: Problem, key: Key) -> Belief:
        """Show the truth to the control."""
        return self.validate_belief(self.component.estimate(truth, known), known)


def estimate_belief(observer: Observer, readings: Tree, known: Problem, key: Key, actions: Any = None) -> Belief:
    """Return the belief of an estimator that is not privileged, after recorded `readings`."""
    return observer.get_belief(observer.start(readings, known, key, actions), None, known, key)
