"""The records that components exchange."""

from typing import Any, NamedTuple

from jaxtyping import Array, Float

from courtyard._internal.arrays import Plan, Scalar
from courtyard.ball.world import World

BELIEF_SAMPLE_COUNT = 192  # up to 128 to plan on, and 64 more for an unbiased claim


class Known(NamedTuple):
    """All that an agent is told besides its readings.

    Attributes:
        world: The assumed world, which may differ from the real one.
        task: The `Task` or `ControlTask`.
        sigma: The sensor's standard deviation in metres.
    """

    world: World
    task: Any
    sigma: Scalar


class Belief(NamedTuple):
    """A distribution over the state at a decision: (x, y, vx, vy), or a latent vector of any size.

    Attributes:
        mean: The mean state, shape (4,).
        samples: Equally weighted states in no particular order, shape (n, 4).
    """

    mean: Float[Array, " size"]
    samples: Float[Array, "n size"]


class Trace(NamedTuple):
    """The K candidates that a planner tried, in order.

    Attributes:
        nudges: The candidates in m/s, shape (K, 2), or (K, horizon, 2) in a control task.
        costs: Their costs, shape (K,).
    """

    nudges: Float[Array, "k *action"]
    costs: Float[Array, " k"]


class Trajectories(NamedTuple):
    """What a model predicts for one plan.

    Attributes:
        positions: The position in metres after each action, for each of n rollouts, shape (n, horizon, 2).
        actions: The plan's impulses in m/s, shape (horizon, 2).
    """

    positions: Float[Array, "n horizon 2"]
    actions: Plan
