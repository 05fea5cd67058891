"""The courtyard's `Problem` for each kind of task, with the methods that suit it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, Tree
from courtyard._internal.backend import trace_shapes
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.trees import Layout, get_rows, select
from courtyard.ball.estimators.constants_observer import ConstantsObserver
from courtyard.ball.estimators.kalman import kalman
from courtyard.ball.estimators.kernel_filter import KernelFilter
from courtyard.ball.feedback import FEEDBACK_POLICIES
from courtyard.ball.launch import Origin
from courtyard.ball.models.simulator import ball_simulator
from courtyard.ball.nudge.prediction import bind_model
from courtyard.ball.problem import Courtyard, StepDraws
from courtyard.ball.randomize import Randomize
from courtyard.ball.scores.miss import miss
from courtyard.ball.scores.time_to_dock import TimeToDock
from courtyard.ball.sensor import PositionSensor, position_sensor
from courtyard.ball.shapes import Position, Positions
from courtyard.ball.task import AnyTask, GolfTask, Task
from courtyard.ball.world import World
from courtyard.decision.observer import Observer
from courtyard.decision.roles import resolve_model
from courtyard.decision.world_model import WorldModel
from courtyard.errors import ArgumentError
from courtyard.estimators.particle_filter import ParticleFilter
from courtyard.estimators.raw_readings import RawReadings
from courtyard.models.simulator import Simulator
from courtyard.protocols.adapter import call_checked
from courtyard.protocols.problem import Transition
from courtyard.training.trials import Trials


class PositionHistory(RawReadings):
    """`RawReadings` of the position: x and y in metres, and 1 if the ball was visible."""

    def decode_position(self, state: Array) -> Position:
        """Return the last visible reading."""
        return state[:2]


class TaskProblem(Courtyard):
    """The courtyard, with its own forms of the general methods."""

    @property
    def default_estimator(self) -> Any:
        """The Kalman filter, if it can read the sensor."""
        return kalman if self.reads_positions else None

    def specialize(self, component: Any) -> Any:
        """Return the ball's form of the simulator, of the particle filter or of the raw readings."""
        if type(component) is Simulator:
            return ball_simulator
        if type(component) is ParticleFilter and self.has_position_sensor:
            return KernelFilter(component.particles, component.bandwidth)
        if type(component) is RawReadings and self.reads_positions:
            return PositionHistory(component.history)
        return component

    def adapt_observer(self, observer: Observer, model: Any, has_policy: bool, knows_constants: bool) -> Observer:
        """Pass constants on only to the simulator's search, or to an agent that knows them."""
        keeps_constants = (not model or model.component is ball_simulator) and (knows_constants or not has_policy)
        inner = replace(observer, has_free_layout=True)
        return ConstantsObserver(
            inner, width=inner.width, keeps_constants=keeps_constants, knows_constants=knows_constants
        )


class ControlProblem(TaskProblem):
    """A `ControlTask`."""

    default_score: ClassVar[Any] = TimeToDock()
    feedback_policies: ClassVar[tuple[Any, ...]] = FEEDBACK_POLICIES

    def bind_imagination(self, model: WorldModel, key: Key) -> Callable[[Tree, Action, Key], Transition]:
        """Imagine on past docking, which has no gradient. A policy then learns to stay in the goal."""
        step = super().bind_imagination(model, key)
        return lambda *arguments: (*step(*arguments)[:2], 0.0)

    def needs_exploration(self, trials: Trials) -> bool:
        """Return whether no episode docked. A model that wrongly rules a route out must be shown that it is open."""
        return bool(trials.valid.all())


class GolfProblem(TaskProblem):
    """A `GolfTask`."""

    default_score: ClassVar[Any] = miss
    feedback_policies: ClassVar[tuple[Any, ...]] = FEEDBACK_POLICIES


class NudgeProblem(TaskProblem):
    """The nudge task. The lesson's draws end at the nudge, so the later ones come from other streams.

    Attributes:
        replays_lesson_noise: Whether the readings up to the nudge have the lesson's noise, as an agent's do.
    """

    replays_lesson_noise: bool = eqx.field(default=True, static=True)
    default_score: ClassVar[Any] = miss

    def get_step_key(self, source: Origin, step_index: Array) -> StepDraws:
        """Return the stream of this step's jolt, and the episode's constants."""
        later = create_fast_stream(source.coasting_jolt_key).skip(4 * (step_index - self.task.nudge_step))
        earlier = super().get_step_key(source, step_index).jolt_stream
        return StepDraws(select(step_index < self.task.nudge_step, earlier, later), source.constants)

    def get_sensor_key(self, source: Origin, step_index: Array) -> Any:
        """Return the sensor's draw at one step."""
        first = super().get_sensor_key(source, step_index)
        if not self.has_position_sensor:
            return first
        is_first = self.replays_lesson_noise & (step_index <= self.task.nudge_step)
        return jnp.where(is_first, first, sample_normals(source.later_stream, 4 * step_index, 2))

    def bind_imagination(self, model: WorldModel, key: Key) -> Callable[[Tree, Action, Key], Transition]:
        """Go straight to the endings, and reward minus their mean miss."""

        def imagine(state: Tree, nudge: Action, key: Key) -> Transition:
            return state, -self.task.miss(bind_model(model, get_rows(state, None), self, key)(nudge)).mean(), 1.0

        return imagine

    def predict_endings(self, model: Any, state: Tree, nudge: Action, key: Key) -> Positions:
        """Return the endings that a model predicts."""
        return bind_model(resolve_model(model), get_rows(state, None), self.remove_noise(), key)(nudge)


def create_courtyard(
    world: World, task: AnyTask, sigma: Scalar, sensor: Any = position_sensor, randomize: Randomize | None = None
) -> Courtyard:
    """Return the courtyard as a `POMDP`. It is also what a component gets as `known`.

    Args:
        world: The constants of the physics.
        task: A `Task`, a `ControlTask` or a `GolfTask`.
        sigma: The sensor's standard deviation in metres.
        sensor: A `Sensor`.
        randomize: The ranges of the constants that are drawn for each episode.
    """
    randomize, problem_types = randomize or Randomize(), {Task: NudgeProblem, GolfTask: GolfProblem}
    problem = problem_types.get(type(task), ControlProblem)(
        randomize.apply_means(world), task, sigma, sensor, randomize
    )
    if isinstance(sensor, PositionSensor):
        return problem
    if isinstance(sensor, type) or not hasattr(sensor, "observe"):
        raise ArgumentError("sensor", sensor, "an instance with observe(state, known, key)")
    name = f"the courtyard with the sensor {type(sensor).__name__}"
    problem = replace(problem, name=name, has_likelihood=hasattr(sensor, "log_likelihood"))
    return replace(problem, reading_layout=Layout.from_tree(trace_shapes(_call_sensor, problem)))


def _call_sensor(problem: Courtyard) -> Tree:
    name, state = type(problem.sensor).__name__, jnp.zeros(4)
    reading = call_checked(f"{name}.observe", problem.observe, state, jax.random.key(0))
    if problem.has_likelihood:
        call_checked(f"{name}.log_likelihood", problem.log_likelihood, reading, state)
    return reading
