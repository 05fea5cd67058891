"""What really happens in a launch. Only the evaluation and the privileged estimators may read it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from courtyard._internal.arrays import Action, Key
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import Draws, Stream, create_fast_stream
from courtyard.ball.physics import apply_impulse
from courtyard.ball.randomize import Constants, Randomize, apply_constants
from courtyard.ball.rollout import JoltNoise, sample_jolt_noise, simulate_ending, simulate_path
from courtyard.ball.shapes import Position, State, States
from courtyard.ball.task import AnyTask, Task
from courtyard.ball.world import World

_START_DRAW_COUNT = 3
_DRAWS_PER_READING = 4


class Origin(NamedTuple):
    """An episode's starting state, and the sources of all its later randomness."""

    state: State
    stream: Stream  # for the sensor's noise
    later_stream: Stream  # for the sensor's noise after the nudge
    jolt_key: Key
    coasting_jolt_key: Key  # for the jolts after the nudge
    constants: Constants

    def sample_sensor_noise(self, first_step: Array | int, count: int) -> Float[Array, "count 2"]:
        """Return the sensor's standard normals for `count` steps from `first_step` on."""
        start = _START_DRAW_COUNT + _DRAWS_PER_READING * first_step
        return sample_normals(self.stream, start, 2 * count).reshape(-1, 2)


class Launch(NamedTuple):
    """The truth up to the nudge.

    Attributes:
        path: The states up to the nudge, shape (steps, 4).
        noise: The sensor's draws at those steps. For the position sensor they are standard normals, shape (steps, 2).
        jolt_key: The source of the jolts after the nudge, whichever nudge it is.
        constants: The constants drawn for this launch, by name.
    """

    path: States
    noise: Array
    jolt_key: Key
    constants: Constants = {}

    @property
    def state(self) -> State:
        """The state at the nudge."""
        return self.path[..., -1, :]


def draw_origin(draws: Draws, index: Array, keys: Key, task: AnyTask, randomize: Randomize) -> Origin:
    """Draw the start of launch number `index`, given the world's two `keys` for it."""
    reading_count = 1 + (task.schedule.first_step if task.schedule.is_one_shot else task.max_steps)
    stream = draws.get_launch_stream(index, _START_DRAW_COUNT + _DRAWS_PER_READING * reading_count)
    # The lesson's stream has no draw for x, so it comes from a position that no jolt uses.
    x_quantile = create_fast_stream(keys[0]).uniform(np.uint32(2**31))
    state = task.launcher.compute_state(jnp.append(stream.uniform(jnp.arange(_START_DRAW_COUNT)), x_quantile))
    return Origin(
        state,
        stream,
        draws.get_search_stream(index),
        keys[0],
        keys[1],
        randomize.sample(jax.random.fold_in(keys[0], 0)),
    )


def roll_to_nudge(origin: Origin, problem: Any) -> Launch:
    """Roll a launch of the nudge task's `problem` up to the nudge."""
    world, step_count = apply_constants(problem.world, origin.constants), problem.task.nudge_step
    path = simulate_path(origin.state, world, sample_jolt_noise(world, origin.jolt_key, step_count), step_count)
    return Launch(path, problem.draw_sensor_keys(origin, 0, len(path)), origin.coasting_jolt_key, origin.constants)


def sample_coasting_noise(launch: Launch, world: World, task: Task) -> JoltNoise:
    """Return the normals of the real jolts after the nudge."""
    return sample_jolt_noise(world, launch.jolt_key, task.horizon)


def compute_real_ending(launch: Launch, nudge: Action, world: World, task: Task) -> Position:
    """Return where the ball really ends after `nudge`."""
    world, noise = apply_constants(world, launch.constants), sample_coasting_noise(launch, world, task)
    return simulate_ending(apply_impulse(launch.state, nudge), world, noise, task.horizon)


def compute_real_path(launch: Launch, nudge: Action, world: World, task: Task) -> States:
    """Return the `task.horizon` real states that follow `nudge`."""
    world, noise = apply_constants(world, launch.constants), sample_coasting_noise(launch, world, task)
    return simulate_path(apply_impulse(launch.state, nudge), world, noise, task.horizon)[1:]
