"""A one-step model with two modes, since a smooth network learns a bounce poorly.

Each axis has a network for free flight. Where that flight would cross a wall, a contact network takes over. It works
in the wall's own frame, so all four walls share their few examples. The axes are independent: it cannot learn a post.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key
from courtyard._internal.validation import validate_integer
from courtyard.ball.physics import apply_impulse
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.shapes import State
from courtyard.ball.world import DT, HIGH, LOW
from courtyard.training.learner import Learner, Params, Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.trials import Transitions, Trials


@dataclass(frozen=True)
class StepNet(BallMethod, Learner):
    """Learns from true states. It is given the walls' positions, independent axes, and actions as impulses.

    Attributes:
        members: The number of models in the ensemble.
        hidden: The number of hidden units in each network.
        steps: The number of gradient steps.
        learning_rate: Adam's peak rate.
    """

    members: int = 3
    hidden: int = 4
    steps: int = 4000
    learning_rate: float = 0.01
    width: ClassVar[int] = 4

    def __post_init__(self) -> None:
        self.set_options(
            members=validate_integer("members", self.members, 1, 64),
            hidden=validate_integer("hidden", self.hidden, 1, 32),
            **validate_schedule(self.steps, self.learning_rate),
        )

    @property
    def ensemble_size(self) -> int:
        """The length of the parameters' first axis."""
        return self.members

    def fit(self, trials: Trials, known: Courtyard, key: Key, report: Report) -> Params:
        """Minimise the absolute one-step error, which a step put in the wrong mode does not dominate."""
        init_key, key = jax.random.split(key)
        members = {
            "units": jax.random.normal(init_key, (self.members, 3, self.hidden, 3)),
            "readout": jnp.zeros((self.members, 3, 2, 3 + self.hidden)),
        }
        return train_ensemble(
            _compute_loss, members, trials.get_transitions(), key, report, self.steps, self.learning_rate
        )

    def step(self, params: Params, state: State, known: Courtyard) -> State:
        """Return one member's next state."""
        return _predict_next(params, state)


def _compute_loss(params: Params, transitions: Transitions, key: Key, progress: Array) -> Array:
    states, actions, next_states = transitions.sample(key, 1024)
    predicted = jax.vmap(_predict_next, (None, 0))(params, jax.vmap(apply_impulse)(states, actions))
    return jnp.abs(predicted - next_states).mean()


def _predict_next(params: Params, state: State) -> State:
    """Apply the networks, which are in order: flight along x, flight along y, and contact."""

    def apply_network(index: int, a: Array, b: Array) -> list[Any]:
        # Written out unit by unit, the whole step fuses into one kernel; matrix products this small do not.
        units, readout = params["units"][index], params["readout"][index]
        features = [a, b, 1.0, *(0.1 * jax.nn.relu(u * a + v * b + bias) for u, v, bias in units)]
        return [sum(weight * feature for weight, feature in zip(row, features, strict=True)) for row in readout]

    def advance_axis(axis: int) -> tuple[Array, Array]:
        position, velocity = state[axis], state[axis + 2]
        speed, force = apply_network(axis, position / HIGH[axis] - 0.5, velocity)
        position, velocity = position + DT * speed, velocity + DT * force
        wall = jnp.clip(position, LOW, HIGH[axis])
        outward = jnp.sign(position - wall)
        distance, rebound = apply_network(2, outward * (position - wall) / DT, outward * velocity)
        contact = wall - outward * DT * distance, -outward * rebound
        return jnp.where(outward != 0, contact[0], position), jnp.where(outward != 0, contact[1], velocity)

    (x, vx), (y, vy) = advance_axis(0), advance_axis(1)
    return jnp.stack([x, y, vx, vy])
