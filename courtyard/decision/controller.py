"""From a belief to an action: the one form in which the core drives policies, planners and scores."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Plan, Scalar, Tree
from courtyard._internal.rng import AgentDraws
from courtyard._internal.trees import Record, count_rows, get_rows
from courtyard.errors import InputError
from courtyard.protocols import Belief, Planner, Problem, Search, Trace, Trajectories
from courtyard.protocols.checks import create_contract_error, require_shape


class Choice(NamedTuple):
    """What a controller decided."""

    plan: Plan  # allowed actions; the first is applied
    proposal: Action  # that action before it was clipped
    has_nan_cost: Any = False  # whether any candidate's cost was NaN


class Controller(Record, ABC):
    """A policy with a carry."""

    def start(self, known: Problem, draws: AgentDraws) -> Tree:
        """Return the carry before the first decision."""
        return None

    @abstractmethod
    def decide(self, carry: Tree, belief: Belief, known: Problem, key: Key) -> tuple[Tree, Choice]:
        """Return the next carry and the choice."""

    def with_budget(self, k: int) -> Self:
        """Return this controller with `k` evaluations of the cost per decision. A policy needs none."""
        return self

    def count_decision_steps(self, belief: Belief, known: Problem) -> int:
        """Return the model steps of one decision."""
        return 0


class PolicyController(Controller):
    """Drives a `Policy`."""

    component: Any

    def decide(self, carry: Tree, belief: Belief, known: Problem, key: Key) -> tuple[Tree, Choice]:
        """Apply `select_action`."""
        return carry, create_choice(self.component.select_action(belief, known, key), known)


class RecurrentController(PolicyController):
    """Drives a `RecurrentPolicy`."""

    def start(self, known: Problem, draws: AgentDraws) -> Tree:
        """Apply `init_carry`, with a key that no decision uses."""
        return self.component.init_carry(known, jax.random.fold_in(draws.keys.planner, known.max_steps))

    def decide(self, carry: Tree, belief: Belief, known: Problem, key: Key) -> tuple[Tree, Choice]:
        """Apply `act`."""
        carry, action = self.component.act(carry, belief, known, key)
        return carry, create_choice(action, known)


class Scorer(Record):
    """A score, with what it defines.

    Attributes:
        component: The score.
        reads_trajectories: Whether it is a `TrajectoryScore`.
        reads_endings: Whether it is a `Score`.
        samples: The number of the belief's samples that it imagines from; 0 for the mean.
        lower_bound: The cost of a perfect candidate, if it declares one.
    """

    component: Any
    reads_trajectories: bool = eqx.field(static=True)
    reads_endings: bool = eqx.field(static=True)
    samples: int = eqx.field(static=True)
    lower_bound: Scalar | None

    def select_states(self, belief: Belief) -> Tree:
        """Return the states to imagine from, along the first axis."""
        if 1 < (available := count_rows(belief.samples)) < self.samples:
            raise InputError(
                f"The score has samples={self.samples}, but the estimator's belief has only {available} samples."
            )
        return get_rows(belief.samples, slice(self.samples)) if self.samples else get_rows(belief.mean, None)

    def compute_cost(self, trajectories: Trajectories, known: Problem) -> Array:
        """Return the cost of one plan."""
        if self.reads_endings and known.schedule.has_ending:
            if trajectories.positions is None:
                raise InputError("A score of endings needs a latent model with decode_position. Else use score=return.")
            endings = trajectories.positions[:, jnp.argmax(trajectories.terminated.min(axis=0))]
            return require_shape("score", self.component(endings, known.task), ())
        return require_shape("score", self.component.compute_cost(trajectories, known.task), ())


def create_choice(action: Any, known: Problem) -> Choice:
    """Return the choice of a policy that returned `action`."""
    action = require_shape("policy", action, known.action_space.shape)
    return Choice(known.action_space.clip(action)[None], action)


def run_planner(planner: Planner, search: Search) -> Trace:
    """Return the planner's trace, with its shapes checked."""
    trace = planner(search)
    if not isinstance(trace, Trace):
        raise create_contract_error("planner", f"a {type(trace).__name__}")
    nudges = require_shape("planner", trace.nudges, search.candidates.shape)
    return Trace(nudges, require_shape("planner", trace.costs, (search.budget,)))
