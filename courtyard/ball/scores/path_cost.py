"""The lesson's cost of a plan."""

import equinox as eqx
from jaxtyping import Array

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option, create_number_option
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

    running_weight: Scalar = create_number_option(0.2, 0, 1e6)
    final_weight: Scalar = create_number_option(3.0, 0, 1e6)
    samples: int = create_integer_option(0, 0, 4096)

    def compute_cost(self, trajectories: Trajectories, task: ControlTask) -> Array:
        """Return the cost of one plan."""
        distances = task.miss(self.get_positions(trajectories)).mean(axis=0)
        return self.running_weight * distances.sum() + self.final_weight * distances[-1]
