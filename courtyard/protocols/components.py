"""One protocol per kind of component. Each is written for one episode; Courtyard batches and compiles it.

A component is a function or any pytree, such as an `equinox.Module`. A pytree's arrays and floats are traced, so a new
value compiles nothing, and its other leaves are static.
"""

from collections.abc import Callable
from typing import Any, Protocol

import equinox as eqx
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Positions, State
from courtyard.ball.launch import Launch
from courtyard.ball.sensor import Readings
from courtyard.ball.task import ControlTask, Task
from courtyard.protocols.records import Belief, Known, Trace, Trajectories
from courtyard.protocols.search import Search


class Estimator(Protocol):
    """Estimates the state at the nudge from the whole history. For the nudge task only."""

    def __call__(self, readings: Readings, known: Known, key: Key, /) -> Belief | State:
        """Return a `Belief`, or one state of shape (4,).

        Args:
            readings: One reading for each of steps 0 to `task.nudge_step`.
            known: The assumed world, the task and σ.
            key: A random key.
        """


class Filter(Protocol):
    """Estimates the state recursively. For every task."""

    def init(self, reading: Readings, known: Known, key: Key, /) -> Any:
        """Return the carry, any pytree of arrays, after the first reading.

        Args:
            reading: The reading at step 0: `positions` of shape (2,), NaN if hidden, and `visible`.
            known: The assumed world, the task and σ.
            key: A random key.
        """

    def update(self, carry: Any, previous_action: Action, reading: Readings, known: Known, key: Key, /) -> Any:
        """Return the carry one step later.

        Args:
            carry: From `init` or the previous `update`.
            previous_action: The impulse in m/s that was applied after the previous reading, shape (2,).
            reading: The new reading.
            known: The assumed world, the task and σ.
            key: A random key.
        """

    def get_belief(self, carry: Any, known: Known, key: Key, /) -> Belief | State:
        """Return a `Belief`, or one state of shape (4,), at the latest reading.

        Args:
            carry: From `init` or `update`.
            known: The assumed world, the task and σ.
            key: A random key.
        """


class Privileged(eqx.Module):
    """An estimator that is shown the truth in place of the readings: an experimental control, not an agent.

    Attributes:
        estimate: Maps the true launch and what the agent knows to a state.
    """

    estimate: Callable[[Launch, Known], State] = eqx.field(static=True)


class Model(Protocol):
    """Predicts where a nudged ball ends. For the nudge task only."""

    def __call__(self, state: State, nudge: Action, known: Known, key: Key, /) -> Array:
        """Return one ending in metres, shape (2,), or several, shape (n, 2).

        Args:
            state: A believed state just before the nudge, shape (4,).
            nudge: The impulse in m/s, shape (2,).
            known: The assumed world, the task and σ.
            key: A random key, the same for all candidates.
        """


class Dynamics(Protocol):
    """Predicts one step. For every task.

    A stochastic one may have an attribute `sample_count`, the number of rollouts from each state (1 by default).
    """

    def sample_next(self, state: State, action: Action, known: Known, key: Key, /) -> State:
        """Return a sample of the state 0.1 s later, with the shape of `state`.

        Args:
            state: (x, y, vx, vy), shape (4,).
            action: The impulse in m/s that is applied first, shape (2,).
            known: The assumed world, the task and σ.
            key: A random key, new at each step and the same for all candidates.
        """


class Score(Protocol):
    """Turns the endings of one nudge into a cost. For the nudge task.

    With an attribute `samples = n`, the endings come from n samples of the belief in place of its mean. An attribute
    `lower_bound` gives the cost of a perfect nudge, which lets the gradient planner take Polyak steps.
    """

    def __call__(self, endings: Positions, task: Task, /) -> Array:
        """Return a scalar cost; lower is better.

        Args:
            endings: Predicted positions in metres, shape (n, 2).
            task: The task.
        """


class TrajectoryScore(Protocol):
    """Turns the rollouts of one plan into a cost. For control tasks. `samples` applies as in `Score`."""

    def compute_cost(self, trajectories: Trajectories, task: ControlTask, /) -> Array:
        """Return a scalar cost; lower is better.

        Args:
            trajectories: The predicted positions and the plan.
            task: The task.
        """


class Planner(Protocol):
    """Searches for a cheap candidate. For every task."""

    def __call__(self, search: Search, /) -> Trace:
        """Return `search.budget` candidates and their costs. The first k of them must not depend on the budget.

        Args:
            search: The cost function, the budget and random candidates.
        """


class Policy(Protocol):
    """Acts without a search, in the planner's place. For every task."""

    def select_action(self, belief: Belief, known: Known, key: Key, /) -> Action:
        """Return an impulse in m/s, shape (2,). A norm above `task.max_action` is scaled down to it.

        Args:
            belief: From the agent's estimator.
            known: The assumed world, the task and σ.
            key: A random key.
        """
