"""The courtyard as a `Problem`: what all its tasks share."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, Tree
from courtyard._internal.backend import get_tuning
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import Draws, Mulberry, create_fast_stream
from courtyard._internal.trees import Layout
from courtyard.ball.launch import Origin, draw_origin
from courtyard.ball.physics import advance, apply_impulse
from courtyard.ball.randomize import Constants, Randomize, apply_constants
from courtyard.ball.rendering import render_floor
from courtyard.ball.rollout import scan_packed
from courtyard.ball.sensor import PositionSensor, Readings, position_sensor
from courtyard.ball.shapes import Position, State
from courtyard.ball.speed_limit import require_speed
from courtyard.ball.trial_checks.motion_checks import validate_motion
from courtyard.ball.world import DT, HIGH, LOW, World, validate_world
from courtyard.errors import InputError
from courtyard.protocols import Disc, Problem, Schedule
from courtyard.protocols.adapter import require_scalar
from courtyard.protocols.checks import require_arrays
from courtyard.protocols.problem import Transition, Withheld
from courtyard.training.trials import Trials

POSITION_LAYOUT = Layout.from_tree(Readings._make((np.zeros(2, np.float32), np.zeros((), bool))))


class StepDraws(NamedTuple):
    """What the real world's `step` takes in place of a key. So no true state holds the constants."""

    jolt_stream: Mulberry
    constants: Constants


class Courtyard(Problem):
    """A ball on the floor. Its state is (x, y, vx, vy), and each step's reward is minus its distance to the goal.

    Attributes:
        world: The constants of the physics.
        task: A `Task`, a `ControlTask` or a `GolfTask`.
        sigma: The sensor's standard deviation in metres.
        sensor: A `Sensor`.
        randomize: The ranges of the constants that are drawn for each episode. `world` holds their means, and a state
            may hold values of them after (x, y, vx, vy).
    """

    world: World
    task: Any
    sigma: Scalar
    sensor: Any = position_sensor
    randomize: Randomize = Randomize()
    name: str = eqx.field(default="the courtyard", static=True)
    reading_layout: Layout = eqx.field(default=POSITION_LAYOUT, static=True)
    has_likelihood: bool = eqx.field(default=True, static=True)

    has_success: ClassVar[bool] = True
    has_positions: ClassVar[bool] = True

    @property
    def action_space(self) -> Disc:
        """Impulses in m/s."""
        return Disc(self.task.max_action)

    @property
    def schedule(self) -> Schedule:
        """The task's."""
        return self.task.schedule

    @property
    def state_layout(self) -> Layout:
        """Four floats."""
        return Layout.from_tree(np.zeros(4, jnp.result_type(float)))

    @property
    def has_position_sensor(self) -> bool:
        """Whether the sensor is the built-in one."""
        return isinstance(self.sensor, PositionSensor)

    @property
    def reads_positions(self) -> bool:  # type: ignore[override]
        """Whether an observation is one `Readings`."""
        return str(self.reading_layout) == _POSITION_SHAPES

    @property
    def noise_variance(self) -> float | None:
        """0.08 m² for readings of the position."""
        return 0.08 if self.reads_positions else None

    def reset(self, key: Key) -> State:
        """Draw a state from the launcher, with any drawn constants."""
        ball = self.task.launcher.compute_state(jax.random.uniform(key, (4,)))
        return self.randomize.append_constants(ball, self.randomize.sample(jax.random.fold_in(key, 4)))

    def step(self, state: State, action: Action, key: Key | StepDraws) -> Transition:
        """Apply an impulse within the task's limit, and advance by 0.1 s."""
        stream, constants = key if isinstance(key, StepDraws) else (create_fast_stream(key), {})
        noise = None if self.world.jolt is None else sample_normals(stream, 0, 2)
        problem = replace(self, world=apply_constants(self.world, constants))
        state = problem.advance(state, self.action_space.clip(action), noise)
        return state, -self.task.miss(state), self.task.is_terminal(state)

    def advance(self, state: State, action: Action, noise: Array | None) -> State:
        """Apply any impulse, and advance by 0.1 s with the normals `noise` as the jolt."""
        ball, world = self.split_state(state)
        ball = advance(apply_impulse(ball, action), world, noise)
        return ball if len(state) == 4 else jnp.concatenate([ball, state[4:]])

    def split_state(self, state: State) -> tuple[State, World]:
        """Return (x, y, vx, vy), and the world with the constants that `state` holds."""
        state = jnp.asarray(state)
        return state[:4], apply_constants(self.world, self.randomize.read_constants(state))

    def observe(self, state: State, key: Any) -> Tree:
        """Return the sensor's reading."""
        return require_arrays(f"{type(self.sensor).__name__}.observe", self.sensor.observe(state[:4], self, key))

    def is_success(self, state: State) -> Array:
        """Apply the task's test."""
        return self.task.is_success(state)

    def log_likelihood(self, observation: Tree, state: State) -> Array:
        """Return the sensor's log density of `observation`."""
        source = f"{type(self.sensor).__name__}.log_likelihood"
        return require_scalar(source, "result", self.sensor.log_likelihood(observation, state[:4], self))

    def render(self, state: State) -> np.ndarray:
        """Return the floor as an RGB image. It cannot be traced."""
        return render_floor(self.world, self.task, np.asarray(state))

    def draw_start(self, draws: Draws, index: Array, keys: Key) -> tuple[State, Origin]:
        """Draw the launch in the lesson's order."""
        origin = draw_origin(draws, index, keys, self.task, self.randomize)
        return origin.state, origin

    def get_step_key(self, source: Origin, step_index: Array) -> StepDraws:
        """Return the stream of this step's jolt, and the episode's constants."""
        return StepDraws(create_fast_stream(source.jolt_key).skip(4 * step_index), source.constants)

    def get_constants(self, source: Origin) -> Constants:
        """Return the episode's constants."""
        return source.constants

    @property
    def has_drawn_constants(self) -> bool:
        """Whether `randomize` has any range."""
        return bool(self.randomize.ranges)

    def is_state(self, tree: Tree) -> bool:
        """Return whether `tree` is (x, y, vx, vy), with or without the drawn constants."""
        return getattr(tree, "shape", None) in ((4,), (4 + len(self.randomize.ranges),))

    def get_sensor_key(self, source: Origin, step_index: Array) -> Any:
        """Return the sensor's draw at one step."""
        return self.draw_sensor_keys(source, step_index, 1)[0]

    def draw_sensor_keys(self, origin: Origin, first_step: Array | int, count: int) -> Array:
        """Return the sensor's draws at consecutive steps: the lesson's normals, or keys for another sensor."""
        if self.has_position_sensor:
            return origin.sample_sensor_noise(first_step, count)
        return jax.vmap(jax.random.fold_in, (None, 0))(origin.coasting_jolt_key, first_step + jnp.arange(count))

    def assume(self, world: Any) -> Self:
        """Return this problem in another `World`. The ranges of the drawn constants stay."""
        return replace(self, world=self.randomize.apply_means(validate_world(world, "assumed")))

    def withhold_constants(self) -> Self:
        """Withhold friction, restitution and wind, and a user's sensor."""
        withheld: dict[str, Any] = {name: Withheld(f"known.world.{name}") for name in ("friction", "restitution")}
        sensor = self.sensor if self.has_position_sensor else Withheld("known.sensor")
        return replace(self, world=self.world._replace(wind=None, **withheld), sensor=sensor)

    @property
    def is_stochastic(self) -> bool:
        """Whether the world has jolts."""
        return self.world.jolt is not None

    @property
    def rollout_batch_size(self) -> int:
        """The number of rollouts that should be in flight at once."""
        return get_tuning().collision_batch_size if self.world.posts else get_tuning().rollout_batch_size

    def remove_noise(self) -> Self:
        """Return this problem without jolts."""
        return replace(self, world=self.world._replace(jolt=None))

    def scan_states(self, function: Callable[[Tree, Array], tuple[Tree, Any]], state: Tree, count: int) -> Any:
        """Carry the ball's own states in packed form."""
        if not self.is_state(state):
            return super().scan_states(function, state, count)

        def restore_constants(ball: State) -> State:
            return ball if len(state) == 4 else jnp.concatenate([ball, state[4:]])

        def apply_function(ball: State, index: Array) -> tuple[State, Any]:
            next_state, outputs = function(restore_constants(ball), index)
            return next_state[:4], outputs

        last, outputs = scan_packed(apply_function, state[:4], count)
        return restore_constants(last), outputs

    def clip_state(self, state: State) -> State:
        """Keep the position on the floor."""
        return jnp.clip(state, jnp.array([LOW, LOW, -jnp.inf, -jnp.inf]), jnp.array([*HIGH, jnp.inf, jnp.inf]))

    def apply_impulse(self, state: State, action: Action) -> State:
        """Add `action` to the velocity."""
        return apply_impulse(state, action)

    def infer_outcome(self, position: Position, next_position: Position, next_state: State | None) -> tuple[Any, Any]:
        """Apply the task's rules. Without a state, the velocity is the change of position."""
        state = jnp.append(next_position, (next_position - position) / DT) if next_state is None else next_state
        return -self.task.miss(next_position), self.task.is_terminal(state)

    def get_position(self, state: State) -> Position:
        """Return (x, y) in metres."""
        return state[:2]

    def measure_position(self, position: Position) -> dict[str, Array]:
        """Return the distance in metres to the goal's centre."""
        return {"miss": self.task.miss(position)}

    def measure_error(self, mean: Array | None, state: State) -> dict[str, Array | None]:
        """Return the errors of the position in metres and of the velocity in m/s."""
        errors = [] if mean is None else [jnp.hypot(*pair) for pair in (mean - state[: len(mean)]).reshape(-1, 2)]
        return dict(zip(("position_error", "velocity_error"), [*errors, None, None], strict=False))

    def measure_speed(self, state: State, action: Action) -> Array:
        """Return the speed in m/s just after `action`."""
        return jnp.linalg.norm(state[2:] + action)

    def validate_speed(self, speed: Scalar) -> None:
        """Refuse a speed at which a contact can be missed."""
        require_speed(float(speed), self.world, "In an episode, the ball reached")

    def encode_readings(self, readings: Tree) -> Tree:
        """Keep only the positions of `Readings`, which are NaN where the ball was hidden."""
        return jnp.where(readings.visible[..., None], readings.positions, jnp.nan) if self.reads_positions else readings

    def decode_readings(self, readings: Tree) -> Tree:
        """Invert `encode_readings`."""
        return Readings(readings, ~jnp.isnan(readings[..., 0])) if self.reads_positions else readings

    def check_trials(self, trials: Trials, source: str) -> float | None:
        """Check the motion in states and in the built-in sensor's readings, and return the estimated σ of those."""
        trials = trials if self.has_position_sensor else trials._replace(readings=None)
        if trials.states is None and trials.readings is None:
            return None
        sigma = validate_motion(trials, self.task, source)
        return None if trials.readings is None else sigma


_POSITION_SHAPES = str(POSITION_LAYOUT)


class BallMethod:
    """The base of a component that works only in the courtyard.

    Attributes:
        reads_positions: Whether it also needs a sensor that returns `Readings`.
    """

    reads_positions: ClassVar[bool] = False

    def validate_support(self, known: Any) -> None:
        """Refuse another environment, or a sensor that it cannot read."""
        name = re.sub(r"(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()
        if not isinstance(known, Courtyard):
            raise InputError(f"{name} works only in the courtyard, not in the environment {known.name}.")
        if self.reads_positions and not known.reads_positions:
            raise InputError(f"{name} needs readings of the position, which {known.name} does not give.")
