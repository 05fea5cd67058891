"""One protocol per kind of component. Each is written for one episode; Courtyard batches and compiles it.

A component is a function or any pytree, such as an `equinox.Module`. A pytree's arrays and floats are traced, so a new
value compiles nothing, and its other leaves are static.

`known` is the problem as the agent assumes it, with `world`, `task`, `sigma` and `action_space`. A component may
define `validate_support(known)`, and raise `InputError` there for a problem in which it cannot work.
"""

from collections.abc import Callable
from typing import Any, Protocol

import equinox as eqx
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard.protocols.problem import Problem
from courtyard.protocols.records import Belief, Trace, Trajectories, Truth
from courtyard.protocols.search import Search


class Filter(Protocol):
    """Estimates the state recursively."""

    def init(self, reading: Tree, known: Problem, key: Key, /) -> Tree:
        """Return the carry, any pytree of arrays, after the observation at step 0."""

    def update(self, carry: Tree, previous_action: Action, reading: Tree, known: Problem, key: Key, /) -> Tree:
        """Return the carry after one action and the observation that followed it."""

    def get_belief(self, carry: Tree, known: Problem, key: Key, /) -> Belief | Tree:
        """Return a `Belief`, or one state, at the latest observation."""


class Estimator(Protocol):
    """Estimates the state from the whole history. For an episode with one decision."""

    def __call__(self, readings: Tree, known: Problem, key: Key, /) -> Belief | Tree:
        """Return a `Belief`, or one state, given the observations up to the decision along the first axis."""


class Privileged(eqx.Module):
    """An estimator that is shown the truth in place of the readings: an experimental control, not an agent.

    Attributes:
        estimate: Maps the truth and what the agent knows to a state.
    """

    estimate: Callable[[Truth, Any], Tree] = eqx.field(static=True)


class Dynamics(Protocol):
    """Predicts one step.

    | Optional member | Meaning |
    |---|---|
    | `predict_reward(state, action, next_state, known)` | the step's reward, for `score=return` |
    | `predict_termination(state, known)` | the probability that an episode terminates on reaching `state` |
    | `predict_value(state, known)` | the return that follows `state`, which is added at the end of a plan |
    | `sample_transition(state, action, known, key)` | (next state, reward, termination) in one call |
    | `decode_position(state)`, `decode_reading(state)` | what a latent state stands for, to measure its errors |
    | `sample_count` | the number of rollouts from each state, by default 1 |
    | `ensemble_size` | the length of its arrays' first axis. A rollout keeps one member |
    """

    def sample_next(self, state: Tree, action: Action, known: Problem, key: Key, /) -> Tree:
        """Return a sample of the next state. `key` is new at each step, and the same for all candidates."""


class Model(Protocol):
    """Predicts where a nudged ball ends. For the nudge task."""

    def __call__(self, state: Tree, nudge: Action, known: Problem, key: Key, /) -> Array:
        """Return one ending in metres, shape (2,), or several, shape (n, 2). `key` is the same for all candidates."""


class TrajectoryScore(Protocol):
    """Turns the rollouts of one plan into a cost.

    With an attribute `samples = n`, they start from n samples of the belief in place of its mean.
    """

    def compute_cost(self, trajectories: Trajectories, task: Any, /) -> Array:
        """Return a scalar cost; lower is better. `task` is the courtyard's task, or else the assumed environment."""


class Score(Protocol):
    """Turns the endings of one nudge into a cost. For the nudge task. `samples` applies as in `TrajectoryScore`.

    An attribute `lower_bound` gives the cost of a perfect nudge, which lets the gradient planner take Polyak steps.
    """

    def __call__(self, endings: Array, task: Any, /) -> Array:
        """Return a scalar cost of the predicted positions in metres, shape (n, 2); lower is better."""


class Planner(Protocol):
    """Searches for a cheap candidate."""

    def __call__(self, search: Search, /) -> Trace:
        """Return `search.budget` candidates and their costs. The first k of them must not depend on the budget."""


class Policy(Protocol):
    """Acts without a search, in the planner's place."""

    def select_action(self, belief: Belief, known: Problem, key: Key, /) -> Action:
        """Return an action, which is then clipped to `known.action_space`."""


class RecurrentPolicy(Protocol):
    """A `Policy` with a carry from one decision to the next."""

    def init_carry(self, known: Problem, key: Key, /) -> Tree:
        """Return the carry before the first decision: any pytree of arrays."""

    def act(self, carry: Tree, belief: Belief, known: Problem, key: Key, /) -> tuple[Tree, Action]:
        """Return the next carry and an action."""
