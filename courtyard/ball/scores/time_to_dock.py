"""A cost that rewards docking early, and ignores what a plan does afterwards."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar, compute_norm
from courtyard._internal.options import create_integer_option, create_number_option
from courtyard.ball.scores.plan_score import PlanScore
from courtyard.ball.task import ControlTask
from courtyard.ball.world import DT
from courtyard.protocols import Trajectories


class TimeToDock(PlanScore, eqx.Module):
    """The cheapest moment of a plan: how far it is from docking, plus a price for each step before it.

    The cost is in metres, and is averaged over the plan's rollouts. Speeds are differences of positions.

    Attributes:
        step_cost: The price of a step, in metres.
        speed_weight: The price of excess speed, in metres per m/s.
        margin: The plan aims inside the goal's radius and below the docking speed by this share of each.
        samples: The number of the belief's samples to roll out, with jolts. With 0, its mean is rolled out without.
    """

    step_cost: Scalar = create_number_option(0.01, 0, 1000)
    speed_weight: Scalar = create_number_option(0.12, 0, 1000)
    margin: Scalar = create_number_option(0.3, 0, 1)
    samples: int = create_integer_option(0, 0, 4096)

    def compute_cost(self, trajectories: Trajectories, task: ControlTask) -> Array:
        """Return the cost of one plan."""
        positions, target_share = self.get_positions(trajectories), 1 - self.margin
        positions = (
            jnp.repeat(positions, 2, axis=1) if positions.shape[1] == 1 else positions
        )  # one step shows no speed
        velocities = jnp.diff(positions, axis=1) / DT
        excess_speed = compute_norm(velocities[..., 0], velocities[..., 1]) - target_share * task.docking_speed
        excess_distance = task.miss(positions[:, 1:]) - target_share * task.goal_radius
        shortfall = jnp.maximum(excess_distance, 0) + self.speed_weight * jnp.maximum(excess_speed, 0)
        return (shortfall + self.step_cost * jnp.arange(shortfall.shape[1])).min(axis=1).mean()
