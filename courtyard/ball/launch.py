"""What really happens in a launch. Only the evaluation and the privileged estimators may read it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from courtyard._internal.arrays import Action, Key
from courtyard.ball.shapes import Position, State, States
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import Draws, Stream, create_fast_stream
from courtyard.ball.physics import apply_impulse
from courtyard.ball.rollout import JoltNoise, sample_jolt_noise, simulate_ending, simulate_path
from courtyard.ball.task import AnyTask, Task
from courtyard.ball.world import World

_START_DRAW_COUNT = 3
_DRAWS_PER_READING = 4


class AgentKeys(NamedTuple):
    """The agent's own randomness, which is independent of the world's."""

    estimator: Key
    planner: Key
    model: Key
    claim: Key


class Start(NamedTuple):
    """An episode's starting state, and the sources of all its later randomness."""

    state: State
    stream: Stream
    jolt_key: Key
    coasting_jolt_key: Key  # for the jolts after the nudge

    def sample_sensor_noise(self, first_step: Array | int, count: int) -> Float[Array, "count 2"]:
        """Return the sensor's standard normals for `count` steps from `first_step` on."""
        return sample_normals(self.stream, _START_DRAW_COUNT + _DRAWS_PER_READING * first_step, 2 * count).reshape(
            -1, 2
        )


class Launch(NamedTuple):
    """The truth up to a decision.

    Attributes:
        path: The states up to the decision, shape (steps, 4).
        noise: The sensor's standard normals at those steps, hidden or not, shape (steps, 2).
        jolt_key: The source of the jolts after the nudge, whichever nudge it is.
    """

    path: States
    noise: Float[Array, "steps 2"]
    jolt_key: Key

    @property
    def state(self) -> State:
        """The state at the decision."""
        return self.path[..., -1, :]


def draw_start(draws: Draws, index: Array, task: AnyTask) -> tuple[Start, AgentKeys]:
    """Draw the start of launch number `index`."""
    reading_count = 1 + (task.nudge_step if isinstance(task, Task) else task.max_steps)
    stream = draws.get_launch_stream(index, _START_DRAW_COUNT + _DRAWS_PER_READING * reading_count)
    jolt_key, coasting_jolt_key, *agent_keys = draws.get_keys(index, 6)
    # The lesson's stream has no draw for x, so it comes from a position that no jolt uses.
    x_quantile = create_fast_stream(jolt_key).uniform(np.uint32(2**31))
    state = task.launcher.compute_state(jnp.append(stream.uniform(jnp.arange(_START_DRAW_COUNT)), x_quantile))
    return Start(state, stream, jolt_key, coasting_jolt_key), AgentKeys(*agent_keys)


def draw_launch(draws: Draws, index: Array, world: World, task: Task) -> tuple[Launch, AgentKeys]:
    """Draw launch number `index` of the nudge task, and roll it up to the nudge."""
    start, agent_keys = draw_start(draws, index, task)
    jolt_noise = sample_jolt_noise(world, start.jolt_key, task.nudge_step)
    path = simulate_path(start.state, world, jolt_noise, task.nudge_step)
    return Launch(path, start.sample_sensor_noise(0, len(path)), start.coasting_jolt_key), agent_keys


def sample_coasting_noise(launch: Launch, world: World, task: Task) -> JoltNoise:
    """Return the normals of the real jolts after the nudge."""
    return sample_jolt_noise(world, launch.jolt_key, task.horizon)


def compute_real_ending(launch: Launch, nudge: Action, world: World, task: Task) -> Position:
    """Return where the ball really ends after `nudge`."""
    noise = sample_coasting_noise(launch, world, task)
    return simulate_ending(apply_impulse(launch.state, nudge), world, noise, task.horizon)


def compute_real_path(launch: Launch, nudge: Action, world: World, task: Task) -> States:
    """Return the `task.horizon` real states that follow `nudge`."""
    noise = sample_coasting_noise(launch, world, task)
    return simulate_path(apply_impulse(launch.state, nudge), world, noise, task.horizon)[1:]
