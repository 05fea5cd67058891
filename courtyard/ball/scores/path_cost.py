"""The lesson's cost of a plan."""

import equinox as eqx
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.ball.scores.plan_score import PlanScore
from courtyard.ball.task import ControlTask
from courtyard.protocols import Trajectories


class PathCost(PlanScore, eqx.Module):
    """A weighted sum of the distances to the goal's centre along a plan, averaged over its rollouts.

    Attributes:
        running_weight: The weight of each step's distance.
        final_weight: The further weight of the last step's.
        samples: The number of the belief's samples to roll out, with jolts. With 0, its mean is rolled out without.
    """

    running_weight: Scalar = 0.2
    final_weight: Scalar = 3.0
    samples: int = eqx.field(default=0, static=True)

    def __post_init__(self) -> None:
        self.running_weight = validate_number("running_weight", self.running_weight, 0, 1e6)
        self.final_weight = validate_number("final_weight", self.final_weight, 0, 1e6)
        self.samples = validate_integer("samples", self.samples, 0, 4096)

    def compute_cost(self, trajectories: Trajectories, task: ControlTask) -> Array:
        """Return the cost of one plan."""
        distances = task.miss(self.get_positions(trajectories)).mean(axis=0)
        return self.running_weight * distances.sum() + self.final_weight * distances[-1]
