"""The conditions of a run: the courtyard, or another environment."""

from typing import Any

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option
from courtyard._internal.validation import has_tracer
from courtyard.ball.nudge.evaluator import NudgeEvaluator
from courtyard.ball.randomize import Randomize, apply_constants, validate_randomize
from courtyard.ball.sensor import position_sensor
from courtyard.ball.task import AnyTask, ControlTask, GolfTask, Task
from courtyard.ball.task_checks import validate_task
from courtyard.ball.task_problems import create_courtyard
from courtyard.ball.world import World, validate_world
from courtyard.errors import ArgumentError, InputError
from courtyard.evaluation.evaluator import Evaluator
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.protocols import Problem
from courtyard.protocols.adapter import adapt_environment

_DEFAULTS = World(), Task(), position_sensor, Randomize()


class Experiment(BaseExperiment):
    """The conditions under which agents are compared. All of them face the same starts and the same noise.

    Attributes:
        launches: The number of launches, which are episodes.
        k: The planning budget in evaluations of the cost, per decision. A list reports those budgets. A number
            reports every budget up to it in the nudge task, and itself alone elsewhere.
        seed: "lesson" for the lesson's draws, or an integer from 0 to 2³² − 1.
        world: The courtyard's real world.
        task: The courtyard's `Task`, `ControlTask` or `GolfTask`.
        chunk: The most launches per compiled call. By default it suits the device. Memory may lower it.
        environment: A `POMDP`, in place of the courtyard.
        sensor: The courtyard's `Sensor`.
        randomize: The ranges of the courtyard's constants that are drawn for each episode, in place of `world`'s.
    """

    world: World = World()
    task: AnyTask = Task()
    chunk: int | None = create_integer_option(None, 1, 1_000_000, optional=True)
    environment: Any = None
    sensor: Any = position_sensor
    randomize: Randomize = Randomize()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.task, Task | ControlTask | GolfTask):
            raise ArgumentError("task", self.task, "a Task, a ControlTask or a GolfTask")
        self.world, self.randomize = validate_world(self.world), validate_randomize("randomize", self.randomize)
        # The least friction and the strongest wind give the highest speed.
        ranges: dict[str, Any] = {} if has_tracer(self.randomize) else self.randomize.ranges
        extremes = {name: bounds[0] if name == "friction" else max(bounds, key=abs) for name, bounds in ranges.items()}
        validate_task(apply_constants(self.world, extremes), self.task)
        if self.environment is not None and (self.world, self.task, self.sensor, self.randomize) != _DEFAULTS:
            raise InputError(
                "world, task, sensor and randomize describe the courtyard, so they cannot be set with environment."
            )
        self.create_problem()

    def create_problem(self, sigma: Scalar = 0.1) -> Problem:
        """Return the real problem, which is a `POMDP`.

        Args:
            sigma: The standard deviation of the courtyard's sensor. Another environment has its own.
        """
        if self.environment is None:
            return create_courtyard(self.world, self.task, sigma, self.sensor, self.randomize)
        return adapt_environment(self.environment)

    @property
    def evaluator(self) -> Evaluator:
        """The evaluator that suits the problem's schedule."""
        return (NudgeEvaluator if self.environment is None and isinstance(self.task, Task) else Evaluator)(self)
