"""The one episode loop: for evaluation, collection, a policy's training in the world or in a model, and scenes."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Action, Tree, any_in_batch
from courtyard._internal.rng import AgentDraws, AgentKeys, Draws, split_draws
from courtyard._internal.trees import concatenate, count_rows, get_rows, is_finite, mask, select
from courtyard.decision.controller import Choice, Controller
from courtyard.decision.observer import NullObserver, Observer
from courtyard.errors import InputError
from courtyard.protocols import Belief, Problem, Schedule, Truth
from courtyard.protocols.problem import Transition

NONFINITE_ACTION = "The planner or policy returned an action that is not finite."
_FAULTS = (
    NONFINITE_ACTION,
    "{}.reset or .step returned a state that is not finite.",
    "{}.step returned a reward that is not finite.",
)


class Process(Protocol):
    """What the loop steps through: a `Problem`, or a model that stands in for one. The members are `Problem`'s."""

    @property
    def schedule(self) -> Schedule:
        """When the agent acts."""

    def step(self, state: Tree, action: Action, key: Any) -> Transition:
        """Return the next state, the reward, and whether the episode has terminated."""

    def observe(self, state: Tree, key: Any) -> Tree:
        """Return a reading of `state`."""

    def get_step_key(self, source: Any, step_index: Array) -> Any:
        """Return the key for `step`."""

    def get_sensor_key(self, source: Any, step_index: Array) -> Any:
        """Return the key for `observe`."""


class Start(NamedTuple):
    """An episode's first state, and all its randomness."""

    state: Tree
    source: Any  # the world's
    draws: AgentDraws
    constants: dict[str, Array]  # those drawn for this episode


class Steps(NamedTuple):
    """Consecutive steps, along the first axis. `states` and `readings` follow the action."""

    actions: Array
    rewards: Array
    states: Tree
    readings: Tree
    terminated: Array
    valid: Array  # whether the episode was still running


class Decision(NamedTuple):
    """One decision, from the state just before it to the steps that followed."""

    state: Tree
    reading: Tree
    belief: Belief
    choice: Choice
    steps: Steps


class Status(NamedTuple):
    """An episode between two steps. Once it has terminated, nothing changes."""

    state: Tree
    reading: Tree
    estimate: Tree  # the observer's carry
    step_count: Array
    total_reward: Array
    terminated: Array
    fault: Array  # 0, or the number of the first value that was not finite


class Episode(NamedTuple):
    """A finished episode."""

    first: Status
    lead_in: Steps  # the steps before the first decision
    records: Any  # for each decision; zero where not valid
    valid: Array  # whether each decision took place
    last: Status


def draw_start(problem: Problem, draws: Draws, index: Array) -> Start:
    """Draw the start of episode number `index`."""
    world_keys, agent_draws = split_draws(draws, index)
    state, source = problem.draw_start(draws, index, world_keys)
    return Start(state, source, agent_draws, problem.get_constants(source))


def run_episode(
    process: Process,
    observer: Observer,
    controller: Controller,
    known: Problem,
    start: Start,
    record: Callable[[Decision], Any],
    stops_early: bool = True,
) -> Episode:
    """Run one episode, and keep `record(decision)` for each of its decisions.

    With `stops_early`, the loop ends once every episode of the enclosing `vmap` has, and has no derivative.
    """
    schedule, source, keys = process.schedule, start.source, start.draws.keys
    observer = observer.reveal(start.constants)

    def take_steps(status: Status, actions: Array, first_index: Any, observer: Observer) -> tuple[Status, Steps]:
        def take_step(status: Status, inputs: tuple[Array, Action]) -> tuple[Status, Steps]:
            index, action = inputs
            state, reward, terminated = process.step(status.state, action, process.get_step_key(source, index))
            if schedule.has_ending:
                terminated = index == schedule.step_count - 1
                reward = jnp.where(terminated, reward, 0)
            reading = process.observe(state, process.get_sensor_key(source, index + 1))
            estimate = observer.update(status.estimate, action, reading, known, jax.random.fold_in(keys.model, index))
            fault = _find_fault(status.fault, action, state, reward)
            stepped = Status(state, reading, estimate, index + 1, status.total_reward + reward, terminated, fault)
            step = Steps(action, reward, state, reading, terminated, jnp.array(True))
            return select(status.terminated, status, stepped), mask(~status.terminated, step)

        return _scan(take_step, status, (first_index + jnp.arange(len(actions), dtype=jnp.int32), actions))

    def take_decision(carry: tuple[Status, Tree], decision_index: Array) -> tuple[tuple[Status, Tree], Any]:
        (status, memory), step_index = carry, schedule.first_step + decision_index * schedule.interval
        belief = get_belief(process, observer, known, start, status.state, status.estimate, step_index)
        memory, choice = controller.decide(memory, belief, known, _get_keys(keys, schedule, step_index).planner)
        next_status, steps = take_steps(status, schedule.expand_plan(choice.plan[:1]), step_index, observer)
        recorded = record(Decision(status.state, status.reading, belief, choice, steps)), jnp.array(True)
        return (next_status, memory), mask(~status.terminated, recorded)

    zero = jnp.zeros((), jnp.int32)
    reading = process.observe(start.state, process.get_sensor_key(source, zero))
    fault = _find_fault(zero, 0.0, start.state, 0.0)
    first = Status(start.state, reading, None, zero, jnp.zeros(()), jnp.array(False), fault)
    no_actions = jnp.zeros((schedule.first_step, *known.action_space.shape))
    status, lead_in = take_steps(first, no_actions, 0, NullObserver())
    estimate = observer.start(concatenate(get_rows(reading, None), lead_in.readings), known, keys.estimator)
    carry = status._replace(estimate=estimate), controller.start(known, start.draws)
    scan = _scan_until_terminated if stops_early and schedule.decision_count > 1 else _scan
    (last, _), (records, valid) = scan(take_decision, carry, jnp.arange(schedule.decision_count, dtype=jnp.int32))
    return Episode(first, lead_in, records, valid, last)


def get_belief(
    process: Process, observer: Observer, known: Problem, start: Start, state: Tree, estimate: Tree, step_index: Array
) -> Belief:
    """Return the belief at step `step_index`, given the true `state` and the observer's carry there."""
    sensor_keys = jax.vmap(lambda index: process.get_sensor_key(start.source, index))(step_index + jnp.arange(-1, 1))
    key = _get_keys(start.draws.keys, process.schedule, step_index).estimator
    return observer.reveal(start.constants).get_belief(estimate, Truth(state, sensor_keys), known, key)


def validate_faults(faults: Any, problem: Problem) -> None:
    """Raise `InputError` for the first episode whose `Status.fault` is set."""
    for fault in np.asarray(faults)[np.nonzero(faults)][:1]:
        raise InputError(_FAULTS[int(fault) - 1].format(problem.name))


def _get_keys(keys: AgentKeys, schedule: Schedule, step_index: Array) -> AgentKeys:
    """Return the keys of the decision at `step_index`. An episode's only decision uses the episode's own."""
    return keys if schedule.decision_count == 1 else AgentKeys(*(jax.random.fold_in(key, step_index) for key in keys))


def _find_fault(earlier_fault: Array, *values: Tree) -> Array:
    fault = jnp.select([~is_finite(value) for value in values], range(1, len(values) + 1))
    return jnp.where(earlier_fault > 0, earlier_fault, fault).astype(jnp.int32)


def _scan(function: Callable[[Any, Any], tuple[Any, Any]], carry: Any, inputs: Any) -> tuple[Any, Any]:
    """Apply `jax.lax.scan`. A single iteration is inlined, so that the compiler can drop any unused part of it."""
    if count_rows(inputs) != 1:
        return jax.lax.scan(function, carry, inputs)
    carry, outputs = function(carry, get_rows(inputs, 0))
    return carry, jax.tree.map(lambda values: jnp.asarray(values)[None], outputs)


def _scan_until_terminated(function: Callable[..., Any], carry: tuple[Status, Tree], indices: Array) -> tuple[Any, Any]:
    function = jax.jit(function)  # traced once for both calls

    def advance(loop: tuple[Array, Any, Any]) -> tuple[Array, Any, Any]:
        index, carry, records = loop
        carry, recorded = function(carry, index)
        return index + 1, carry, jax.tree.map(lambda rows, row: rows.at[index].set(row), records, recorded)

    def is_running(loop: tuple[Array, Any, Any]) -> Array:
        return (loop[0] < len(indices)) & any_in_batch(~loop[1][0].terminated)

    shapes = jax.eval_shape(function, carry, indices[0])[1]
    records = jax.tree.map(lambda shape: jnp.zeros((len(indices), *shape.shape), shape.dtype), shapes)
    return jax.lax.while_loop(is_running, advance, (indices[0], carry, records))[1:]
