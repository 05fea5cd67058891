"""Experimental controls that start from the true state, and add the sensor's noise to one part of it."""

import jax.numpy as jnp

from courtyard.ball.shapes import State
from courtyard.ball.launch import Launch
from courtyard.ball.world import DT
from courtyard.protocols import Known, Privileged


def _get_true_state(launch: Launch, known: Known) -> State:
    return launch.state


def _add_position_noise(launch: Launch, known: Known) -> State:
    return launch.state.at[:2].add(known.sigma * launch.noise[-1])


def _add_velocity_noise(launch: Launch, known: Known) -> State:
    previous_noise = launch.noise[-2] if len(launch.noise) > 1 else jnp.zeros(2)
    return launch.state.at[2:].add(known.sigma * (launch.noise[-1] - previous_noise) / DT)


true_state = Privileged(_get_true_state)
"""The true state."""

noisy_position = Privileged(_add_position_noise)
"""The true state, with the latest step's sensor noise on its position."""

noisy_velocity = Privileged(_add_velocity_noise)
"""The true state, with the velocity error of the latest two readings."""
