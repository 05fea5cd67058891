"""A `POMDP` as the core uses it: with a schedule of decisions, random draws, and its own measurements."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Plan, Scalar, Tree
from courtyard._internal.backend import get_tuning
from courtyard._internal.rng import Draws
from courtyard._internal.trees import Layout, Record, flatten
from courtyard.errors import InputError
from courtyard.protocols.spaces import ActionSpace

type Transition = tuple[Tree, Any, Any]  # the next state, the reward, and whether the episode has terminated


@dataclass(frozen=True)
class Schedule:
    """The steps at which the agent acts. At every other step, the action is zero.

    Attributes:
        decision_count: The number of decisions.
        interval: The number of steps that follow each decision, its own included.
        first_step: The number of steps before the first decision.
        has_ending: Whether only the last step's reward counts. The episode then terminates there.
        is_one_shot: Whether it is the nudge task's: readings, one decision and an ending. A component may then take
            the whole history, or go straight to the ending.
    """

    decision_count: int
    interval: int = 1
    first_step: int = 0
    has_ending: bool = False
    is_one_shot: bool = False

    @property
    def step_count(self) -> int:
        """The length of an episode that runs to its end."""
        return self.first_step + self.decision_count * self.interval

    def get_ending_index(self, decision_index: Any, plan: Plan) -> Any:
        """Return the step of `plan` at which the episode or else the plan ends; None if there is no ending."""
        if not self.has_ending:
            return None
        return jnp.minimum(self.decision_count - decision_index, len(plan)) * self.interval - 1

    def expand_plan(self, plan: Plan) -> Array:
        """Return the action at each step, given one for each decision."""
        padding = [(0, 0), (0, self.interval - 1)] + [(0, 0)] * (plan.ndim - 1)
        return jax.lax.collapse(jnp.pad(plan[:, None], padding), 0, 2)


class Problem(Record, ABC):
    """An environment with all that the core asks of it. The defaults suit any `POMDP`.

    An agent's components get a second instance, `known`, which holds the world that the agent assumes. No instance
    holds an episode's state or its random draws.

    Attributes:
        world: The environment's constants, which an agent may assume wrongly and a learner is not told.
    """

    world: Any

    default_score: ClassVar[Any] = None
    feedback_policies: ClassVar[tuple[Any, ...]] = ()  # of which the best is a baseline
    reads_positions: ClassVar[bool] = False  # whether an observation is one position
    has_positions: ClassVar[bool] = False  # whether a latent state's `decode_position` can be compared with the truth

    if TYPE_CHECKING:  # a subclass defines each of these as a field or as a property

        @property
        def task(self) -> Any:
            """What a score is given."""

        @property
        def sigma(self) -> Scalar:
            """The sensor's standard deviation, where that is a setting."""

        @property
        def name(self) -> str:
            """The name in error messages."""

        @property
        def action_space(self) -> ActionSpace:
            """The allowed actions."""

        @property
        def schedule(self) -> Schedule:
            """When the agent acts."""

        @property
        def state_layout(self) -> Layout:
            """The shapes of a state."""

        @property
        def reading_layout(self) -> Layout:
            """The shapes of an observation."""

        @property
        def has_success(self) -> bool:
            """Whether `is_success` is defined."""

        @property
        def has_likelihood(self) -> bool:
            """Whether `log_likelihood` is defined."""

    @property
    def default_estimator(self) -> Any:
        """The estimator of an agent that names none, if it is not the particle filter."""
        return None

    @property
    def noise_variance(self) -> float | None:
        """The variance below which a direction of the readings is mostly sensor noise, if it is known."""
        return None

    # The contract of `POMDP`.

    @property
    def max_steps(self) -> int:
        """The length of an episode that runs to its end."""
        return self.schedule.step_count

    @abstractmethod
    def reset(self, key: Key) -> Tree:
        """Return the first state."""

    @abstractmethod
    def step(self, state: Tree, action: Action, key: Any) -> Transition:
        """Return the next state, the reward, and whether the episode has terminated."""

    @abstractmethod
    def observe(self, state: Tree, key: Any) -> Tree:
        """Return a reading of `state`."""

    @abstractmethod
    def is_success(self, state: Tree) -> Array:
        """Return whether an episode that ends in `state` is a success."""

    @abstractmethod
    def log_likelihood(self, observation: Tree, state: Tree) -> Array:
        """Return the log density of `observation`."""

    # The real world's randomness. It is addressed by step, so that every agent faces the same.

    def draw_start(self, draws: Draws, index: Array, keys: Key) -> tuple[Tree, Any]:
        """Return the first state of episode number `index` and the source of its later noise, given two `keys`."""
        reset_key, sensor_key = jax.random.split(keys[0])
        return self.reset(reset_key), (keys[1], sensor_key)

    def get_step_key(self, source: Any, step_index: Array) -> Any:
        """Return the key for `step`."""
        return jax.random.fold_in(source[0], step_index)

    def get_sensor_key(self, source: Any, step_index: Array) -> Any:
        """Return the key for `observe`."""
        return jax.random.fold_in(source[1], step_index)

    def get_constants(self, source: Any) -> dict[str, Array]:
        """Return the constants that were drawn for this episode, by name."""
        return {}

    # What an agent is told.

    @property
    def has_drawn_constants(self) -> bool:
        """Whether some constants are drawn for each episode. An agent is not told their values."""
        return False

    def adapt_observer(self, observer: Any, model: Any, has_policy: bool, knows_constants: bool) -> Any:
        """Return the observer that gives the rest of an agent what it may and can use of the drawn constants."""
        return observer

    @abstractmethod
    def assume(self, world: Any) -> Self:
        """Return this problem with `world`, after checking that it can replace the real one."""

    def withhold_constants(self) -> Self:
        """Return what a learner is told."""
        return replace(self, world=Withheld("known.world"))

    def specialize(self, component: Any) -> Any:
        """Return a form of a general method that exploits this problem's structure, or else `component` itself."""
        return component

    # Imagined rollouts.

    @property
    def is_stochastic(self) -> bool:
        """Whether `step` may use its key."""
        return True

    @property
    def state_width(self) -> int:
        """The memory of one state, in units of four numbers."""
        return -(-self.state_layout.size // 4)

    @property
    def rollout_batch_size(self) -> int:
        """The number of rollouts that should be in flight at once."""
        return max(1, get_tuning().rollout_batch_size // self.state_width)

    def is_state(self, tree: Tree) -> bool:
        """Return whether `step` takes `tree` as a state."""
        return self.state_layout.matches(tree)

    def remove_noise(self) -> Self:
        """Return this problem with its mean dynamics, if it knows them."""
        return self

    def scan_states(self, function: Callable[[Tree, Array], tuple[Tree, Any]], state: Tree, count: int) -> Any:
        """Apply `jax.lax.scan` over `count` step indices, with `state` as the carry."""
        return jax.lax.scan(function, state, jnp.arange(count))

    def clip_state(self, state: Tree) -> Tree:
        """Return a predicted state within the bounds that every learner may know."""
        return state

    def apply_impulse(self, state: Tree, action: Action) -> Tree:
        """Return the state that a learner's `step` starts from."""
        raise InputError(f"A learner's step follows the ball's impulse. In {self.name}, define sample_next.")

    def infer_outcome(self, position: Array, next_position: Array, next_state: Tree | None) -> tuple[Any, Any]:
        """Return the reward and the termination for a model that predicts neither; None where they are unknown."""
        return None, None

    def bind_imagination(self, model: Any, key: Key) -> Callable[[Tree, Action, Key], Transition]:
        """Return the step from one decision to the next inside `model`, for one episode of a policy's training."""
        member = model.sample_member(key)

        def imagine(state: Tree, action: Action, key: Key) -> Transition:
            def take_step(outcome: Transition, inputs: tuple[Action, Key]) -> tuple[Transition, None]:
                return member.sample_transition(outcome[0], inputs[0], self, inputs[1]), None

            first = member.sample_transition(state, action, self, key)
            later_count = self.schedule.interval - 1
            if not later_count:
                return first
            inputs = jnp.zeros((later_count, *action.shape)), jax.random.split(key, later_count)
            return jax.lax.scan(take_step, first, inputs)[0]

        return imagine

    # Measurements.

    def get_position(self, state: Tree) -> Array:
        """Return the vector in which predictions are compared with the truth."""
        return flatten(state)

    def measure_position(self, position: Array) -> dict[str, Array]:
        """Return named values, reported as `final_NAME`, `imagined_NAME` and `real_NAME`."""
        return {}

    def measure_error(self, mean: Tree | None, state: Tree) -> dict[str, Array | None]:
        """Return named errors of a believed state or position. Each is None where it does not apply."""
        return {}

    def measure_speed(self, state: Tree, action: Action) -> Array:
        """Return the value whose maximum over an evaluation `validate_speed` checks."""
        return jnp.zeros(())

    def validate_speed(self, speed: Scalar) -> None:
        """Raise `InputError` if `step` is not accurate at `speed`."""

    # Trials.

    def encode_readings(self, readings: Tree) -> Tree:
        """Return observations as `Trials` holds them."""
        return readings

    def decode_readings(self, readings: Tree) -> Tree:
        """Invert `encode_readings`."""
        return readings

    def check_trials(self, trials: Any, source: str) -> float | None:
        """Check the units of a user's `trials`, which `source` names, and return their estimated σ if they have one."""
        return None

    def needs_exploration(self, trials: Any) -> bool:
        """Return whether the round after an agent's `trials` should act at random."""
        return False


@jax.tree_util.register_static
@dataclass(frozen=True)
class Withheld:
    """Replaces what a learner is not told, and raises when it is used."""

    _name: str

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{self._name} is unavailable in Learner methods: it has to be learned from the trials.")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __neg__ = __pow__ = __lt__ = __gt__ = __float__ = __array__ = __jax_array__ = _refuse
