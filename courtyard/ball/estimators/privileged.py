"""Experimental controls that start from the true state, and add the sensor's noise to one part of it."""

from typing import Any

import jax.numpy as jnp

from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.shapes import State
from courtyard.ball.world import DT
from courtyard.errors import InputError
from courtyard.protocols import Privileged, Truth


class NoisyPosition(BallMethod, Privileged):
    """Needs the position sensor's own noise."""

    def validate_support(self, known: Any) -> None:
        """Refuse another environment or sensor."""
        super().validate_support(known)
        if not known.has_position_sensor:
            raise InputError(f"noisy_position and noisy_velocity need sensor=position, not {known.name}.")


class NoisyVelocity(NoisyPosition):
    """Needs the position sensor's own noise."""


def _add_position_noise(truth: Truth, known: Courtyard) -> State:
    return truth.state.at[:2].add(known.sigma * truth.sensor_keys[-1])


def _add_velocity_noise(truth: Truth, known: Courtyard) -> State:
    previous_noise = truth.sensor_keys[-2] if len(truth.sensor_keys) > 1 else jnp.zeros(2)
    return truth.state.at[2:].add(known.sigma * (truth.sensor_keys[-1] - previous_noise) / DT)


noisy_position = NoisyPosition(_add_position_noise)
"""The true state, with the latest step's sensor noise on its position."""

noisy_velocity = NoisyVelocity(_add_velocity_noise)
"""The true state, with the velocity error of the latest two readings."""
