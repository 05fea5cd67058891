"""A user's `POMDP` as a `Problem`, and the checks of its contract."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.backend import trace_shapes
from courtyard._internal.trees import Layout
from courtyard._internal.validation import MAX_STEPS, validate_integer
from courtyard.errors import ArgumentError, InputError
from courtyard.protocols.checks import describe_value, require_arrays
from courtyard.protocols.problem import Problem, Schedule, Transition
from courtyard.protocols.spaces import ActionSpace


class AdaptedProblem(Problem):
    """An environment with a decision at every step. `world`, `task` and `environment` are all the `POMDP` itself."""

    world: Any
    action_space: ActionSpace
    name: str = eqx.field(static=True)
    schedule: Schedule = eqx.field(static=True)
    state_layout: Layout = eqx.field(static=True)
    reading_layout: Layout = eqx.field(static=True)
    has_success: bool = eqx.field(default=False, static=True)
    has_likelihood: bool = eqx.field(default=False, static=True)
    can_render: bool = eqx.field(default=False, static=True)
    sigma: ClassVar[float] = 0.0

    @property
    def environment(self) -> Any:
        """The `POMDP`."""
        return self.world

    @property
    def task(self) -> Any:
        """The `POMDP`."""
        return self.world

    def reset(self, key: Key) -> Tree:
        """Return the first state."""
        return _reset(self.world, key)

    def step(self, state: Tree, action: Action, key: Key) -> Transition:
        """Return the next state with the dtypes of the first, a float reward, and a boolean."""
        source, result = f"{self.name}.step", self.world.step(state, action, key)
        if not isinstance(result, tuple | list) or len(result) != 3:
            raise InputError(f"{source} must return (next_state, reward, terminated), got {describe_value(result)}.")
        next_state = require_arrays(source, result[0])
        if not self.state_layout.matches(next_state):
            raise InputError(
                f"{source} returned a state of {describe_value(next_state)}, but reset one of {self.state_layout}."
            )

        def restore_dtype(path: Any, values: Array, first: Array) -> Array:
            if jnp.issubdtype(values.dtype, jnp.floating) and not jnp.issubdtype(first.dtype, jnp.floating):
                leaf = f"state{jax.tree_util.keystr(path)}"
                raise InputError(f"{source} returned {leaf} as {values.dtype}, but reset as {first.dtype}.")
            return values.astype(first.dtype)

        next_state = jax.tree.map_with_path(restore_dtype, next_state, self.state_layout.create_zeros())
        reward, terminated = (
            require_scalar(source, "reward", result[1]),
            require_scalar(source, "terminated", result[2]),
        )
        return next_state, reward.astype(float), terminated.astype(bool)

    def observe(self, state: Tree, key: Key) -> Tree:
        """Return a reading of `state`."""
        return _observe(self.world, state, key)

    def is_success(self, state: Tree) -> Array:
        """Return whether an episode that ends in `state` is a success."""
        return require_scalar(f"{self.name}.is_success", "result", self.world.is_success(state)).astype(bool)

    def log_likelihood(self, observation: Tree, state: Tree) -> Array:
        """Return the log density of `observation`."""
        return require_scalar(f"{self.name}.log_likelihood", "result", self.world.log_likelihood(observation, state))

    def assume(self, world: Any) -> Self:
        """Return this problem with another environment, whose states, observations and actions have these shapes."""
        assumed = adapt_environment(world, "assumed")
        for kind, own, other in (
            ("states", self.state_layout, assumed.state_layout),
            ("observations", self.reading_layout, assumed.reading_layout),
            ("actions", f"shape {self.action_space.shape}", f"shape {assumed.action_space.shape}"),
        ):
            if str(own) != str(other):
                raise InputError(f"The assumed environment has {kind} of {other}, but the real one of {own}.")
        return replace(self, world=world, has_likelihood=assumed.has_likelihood)


def adapt_environment(environment: Any, argument: str = "environment") -> AdaptedProblem:
    """Return `environment` as a `Problem`, after tracing each of its methods. `argument` names it in errors."""
    name = type(environment).__name__
    if isinstance(environment, type):
        raise ArgumentError(argument, environment, "an instance of a POMDP")
    required = "max_steps", "action_space", "reset", "step", "observe"
    if missing := [member for member in required if not hasattr(environment, member)]:
        raise InputError(f"{argument} must be a POMDP with {', '.join(required)}. {name} lacks {', '.join(missing)}.")
    if not isinstance(space := environment.action_space, ActionSpace):
        raise ArgumentError(f"{name}.action_space", space, "a courtyard.Box or a courtyard.Disc")
    schedule = Schedule(validate_integer(f"{name}.max_steps", environment.max_steps, 1, MAX_STEPS))
    state_layout, reading_layout = map(Layout.from_tree, trace_shapes(_start_episode, environment))
    options = (hasattr(environment, method) for method in ("is_success", "log_likelihood", "render"))
    problem = AdaptedProblem(environment, space, name, schedule, state_layout, reading_layout, *options)
    trace_shapes(_call_methods, problem)
    return problem


def require_scalar(source: str, description: str, value: Any) -> Array:
    """Return `value` as an array of shape (). `source` names the method that returned it."""
    if not eqx.is_array_like(value) or jnp.shape(value):
        raise InputError(f"{source} must return its {description} with shape (), got {describe_value(value)}.")
    return jnp.asarray(value)


def call_checked(source: str, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's method. If JAX rejects its arguments or its use of them, name the method and their shapes."""
    try:
        return method(*arguments)
    except InputError:
        raise
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        shapes = ", ".join(describe_value(argument) for argument in arguments if not isinstance(argument, Problem))
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise InputError(f"{source} cannot be traced with arguments of {shapes}: {reason}") from error


def _reset(environment: Any, key: Key) -> Tree:
    return require_arrays(f"{type(environment).__name__}.reset", environment.reset(key))


def _observe(environment: Any, state: Tree, key: Key) -> Tree:
    return require_arrays(f"{type(environment).__name__}.observe", environment.observe(state, key))


def _start_episode(environment: Any) -> tuple[Tree, Tree]:
    name, key = type(environment).__name__, jax.random.key(0)
    state = call_checked(f"{name}.reset", lambda key: _reset(environment, key), key)
    return state, call_checked(f"{name}.observe", lambda *arguments: _observe(environment, *arguments), state, key)


def _call_methods(problem: AdaptedProblem) -> None:
    state, action = problem.state_layout.create_zeros(), jnp.zeros(problem.action_space.shape)
    call_checked(f"{problem.name}.step", problem.step, state, action, jax.random.key(0))
    if problem.has_success:
        call_checked(f"{problem.name}.is_success", problem.is_success, state)
    if problem.has_likelihood:
        reading = problem.reading_layout.create_zeros()
        call_checked(f"{problem.name}.log_likelihood", problem.log_likelihood, reading, state)
