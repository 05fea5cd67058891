"""The records that components exchange."""

from typing import Any, NamedTuple

from jaxtyping import Array, Float

from courtyard._internal.arrays import Plan, Tree

BELIEF_SAMPLE_COUNT = 192  # up to 128 to plan on, and 64 more for an unbiased claim


class Belief(NamedTuple):
    """A distribution over the state at a decision: the environment's state, or a latent one. Either is any pytree.

    Attributes:
        mean: The mean state.
        samples: Equally weighted states in no particular order, along a further first axis.
    """

    mean: Tree
    samples: Tree


class Trace(NamedTuple):
    """The K candidates that a planner tried, in order.

    Attributes:
        nudges: The candidates, shaped like `search.candidates`.
        costs: Their costs, shape (K,).
    """

    nudges: Float[Array, "k *action"]
    costs: Float[Array, " k"]


class Trajectories(NamedTuple):
    """What a model predicts for one plan. All but `actions` have a first axis of n rollouts.

    Attributes:
        positions: In the courtyard, the position in metres after each action, shape (n, horizon, 2). Elsewhere, the
            flattened states. None for latent states that cannot be decoded.
        actions: The plan.
        states: The state after each action: a pytree whose arrays have the leading axes (n, horizon).
        rewards: The reward of each action, shape (n, horizon), which is zero after termination. None if the model
            has no rewards.
        terminated: The probability that the episode has terminated after each action, shape (n, horizon).
        values: The model's value of the last state, shape (n,). Zero if it has none, or after termination.
    """

    positions: Any
    actions: Plan
    states: Tree = None
    rewards: Any = None
    terminated: Any = None
    values: Any = None


class Truth(NamedTuple):
    """What a privileged estimator is shown.

    Attributes:
        state: The true state.
        sensor_keys: The sensor's draws up to this step, along the first axis.
    """

    state: Tree
    sensor_keys: Any
