"""The tasks: one nudge, a few strokes, or an action at every step until the ball docks."""

from collections.abc import Container
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Scalar, compute_norm
from courtyard._internal.options import create_integer_option, create_number_option, create_option
from courtyard._internal.validation import MAX_STEPS, validate_numbers
from courtyard.ball.launcher import Launcher
from courtyard.ball.shapes import Pair, State
from courtyard.ball.world import FLOOR, World
from courtyard.errors import ArgumentError
from courtyard.protocols import Schedule

MAX_NUDGE_STEP = 1_000


def _validate_goal(name: str, goal: Any) -> Any:
    return validate_numbers(name, goal, x=(0, FLOOR[0]), y=(0, FLOOR[1]))


def _validate_launcher(name: str, launcher: Any) -> Launcher:
    if not isinstance(launcher, Launcher):
        raise ArgumentError(name, launcher, "a Launcher")
    return launcher


class GoalTask:
    """What all tasks share: a launcher and a round goal."""

    goal: Pair
    goal_radius: Scalar
    launcher: Launcher

    def miss(self, endings: Any) -> Array:
        """Return the distance in metres to the goal's centre.

        Args:
            endings: Positions, shape (..., 2).
        """
        return compute_norm(endings[..., 0] - self.goal[0], endings[..., 1] - self.goal[1])

    def wins(self, endings: Any) -> Array:
        """Return whether each position lies inside the goal.

        Args:
            endings: Positions, shape (..., 2).
        """
        return self.is_inside_goal(self.miss(endings))

    def is_inside_goal(self, miss: Any) -> Array:
        """Apply the success test.

        Args:
            miss: Distances in metres to the goal's centre.
        """
        return miss < self.goal_radius

    def is_terminal(self, state: State) -> Array:
        """Return False, since no state ends an episode early."""
        return jnp.array(False)

    def is_success(self, state: State) -> Array:
        """Return whether the ending lies inside the goal."""
        return self.wins(state)


class Task(GoalTask, eqx.Module):
    """The nudge task: observe a rolling ball, nudge it once, and let it coast.

    Attributes:
        goal: The goal's centre (x, y) in metres.
        goal_radius: A miss below this many metres is a success.
        max_nudge: The largest norm of a nudge, in m/s.
        nudge_step: The number of steps before the nudge. The sensor is read at steps 0 to `nudge_step`.
        coast_steps: The number of steps after the nudge's own.
        launcher: The distribution of the starting state.
    """

    goal: Pair = create_option((6.6, 2.5), _validate_goal)
    goal_radius: Scalar = create_number_option(0.5, 0, 100, above=True)
    max_nudge: Scalar = create_number_option(3.0, 0, 1000, above=True)
    nudge_step: int = create_integer_option(12, 0, MAX_NUDGE_STEP)
    coast_steps: int = create_integer_option(80, 0, MAX_STEPS)
    launcher: Launcher = create_option(Launcher(), _validate_launcher)

    @property
    def horizon(self) -> int:
        """The number of steps from the nudge to the ending, the nudge's own step included."""
        return self.coast_steps + 1

    @property
    def max_steps(self) -> int:
        """The number of steps from the launch to the ending."""
        return self.nudge_step + self.horizon

    @property
    def max_action(self) -> Scalar:
        """`max_nudge`, under the name that all tasks share."""
        return self.max_nudge

    @property
    def schedule(self) -> Schedule:
        """One decision, which is judged by its ending."""
        return Schedule(1, self.horizon, self.nudge_step, has_ending=True, is_one_shot=True)


class ControlTask(GoalTask, eqx.Module):
    """A control task: read the sensor and act at every step, until the ball docks. The defaults are `task=dock`.

    Attributes:
        goal: The goal's centre (x, y) in metres.
        goal_radius: The goal's radius in metres.
        docking_speed: An episode succeeds at the first step that ends inside the goal at no more than this many m/s.
        max_action: The largest norm of an action, in m/s.
        max_steps: An episode fails after this many steps.
        launcher: The distribution of the starting state.
    """

    goal: Pair = create_option((6.6, 2.5), _validate_goal)
    goal_radius: Scalar = create_number_option(0.5, 0, 100, above=True)
    docking_speed: Scalar = create_number_option(0.5, 0, 1000, above=True)
    max_action: Scalar = create_number_option(0.6, 0, 1000, above=True)
    max_steps: int = create_integer_option(160, 1, MAX_STEPS)
    launcher: Launcher = create_option(Launcher(), _validate_launcher)

    def is_docked(self, state: State) -> Array:
        """Return whether the ball is inside the goal and slow enough.

        Args:
            state: (x, y, vx, vy), shape (..., 4).
        """
        return self.wins(state) & (compute_norm(state[..., 2], state[..., 3]) <= self.docking_speed)

    is_terminal = is_success = is_docked

    @property
    def schedule(self) -> Schedule:
        """A decision at every step."""
        return Schedule(self.max_steps)


_MAZE_LAUNCHER = Launcher(x=(0.9, 1.1), y=(0.9, 1.1), speed=(0, 0), direction=(0, 0))


class GolfTask(GoalTask, eqx.Module):
    """A few strokes at fixed intervals, judged by where the ball is at the end. The defaults are `task=golf`.

    Attributes:
        goal: The goal's centre (x, y) in metres.
        goal_radius: A final distance below this many metres is a success, at any speed.
        max_action: The largest norm of a stroke, in m/s.
        strokes: The number of decisions. The first is at step 0.
        interval: The number of steps that follow each stroke, its own included.
        launcher: The distribution of the starting state.
    """

    goal: Pair = create_option((7.0, 1.0), _validate_goal)
    goal_radius: Scalar = create_number_option(0.45, 0, 100, above=True)
    max_action: Scalar = create_number_option(3.0, 0, 1000, above=True)
    strokes: int = create_integer_option(3, 1, 50)
    interval: int = create_integer_option(20, 1, 200)
    launcher: Launcher = create_option(_MAZE_LAUNCHER, _validate_launcher)

    @property
    def max_steps(self) -> int:
        """The number of steps from the first stroke to the ending."""
        return self.strokes * self.interval

    @property
    def schedule(self) -> Schedule:
        """The strokes, which are judged by the ending."""
        return Schedule(self.strokes, self.interval, has_ending=True)


type AnyTask = Task | ControlTask | GolfTask
TASK_TYPES: dict[str, type[AnyTask]] = {"nudge": Task, "control": ControlTask, "golf": GolfTask}


def get_task_kind(field_names: Container[str]) -> str:
    """Return the key of `TASK_TYPES` for a task with these fields."""
    return "nudge" if "nudge_step" in field_names else "golf" if "strokes" in field_names else "control"


DOCK = ControlTask()
"""The task of `task=dock`: the nudge task's launcher and goal, in the default world."""

MAZE = ControlTask((7, 1), 0.45, launcher=_MAZE_LAUNCHER)
"""The task of `task=maze`. Its world is `MAZE_WORLD`."""

GOLF = GolfTask()
"""The task of `task=golf`. Its world is `MAZE_WORLD`."""

MAZE_WORLD = World(curtain=None, posts=tuple((4.0, round(0.2 + 0.35 * index, 2), 0.2) for index in range(11)))
"""A wall of eleven posts at x = 4, with a gap at the top."""
