"""The base of the scores of a control task."""

from typing import Any

from jaxtyping import Array

from courtyard.ball.problem import BallMethod
from courtyard.errors import ArgumentError, InputError
from courtyard.protocols import Trajectories


class PlanScore(BallMethod):
    """A score of the ball's positions along a plan."""

    def validate_support(self, known: Any) -> None:
        """Refuse another environment, and a task with an ending."""
        super().validate_support(known)
        if known.schedule.has_ending:
            raise ArgumentError(
                "score", self, "a score of endings in the nudge task and in golf: miss, chance, cautious or return"
            )

    def get_positions(self, trajectories: Trajectories) -> Array:
        """Return the predicted positions, if the model has any."""
        if trajectories.positions is None:
            raise InputError(f"{type(self).__name__} needs a latent model with decode_position. Else use score=return.")
        return trajectories.positions
