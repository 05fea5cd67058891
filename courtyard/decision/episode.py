"""One episode of a control task: observe, update the filter, select a plan, apply its first action."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key, Plan, any_in_batch
from courtyard._internal.rng import Draws
from courtyard.decision.estimation import validate_belief
from courtyard.decision.mpc import select_plan
from courtyard.ball.nudge.search import apply_policy, is_policy
from courtyard.ball.environment import Environment, EnvironmentState
from courtyard.ball.launch import AgentKeys, Launch, Start, draw_start
from courtyard.ball.sensor import Readings
from courtyard.protocols import Belief, Privileged


class Decision(NamedTuple):
    """One step of an episode, just before its action."""

    state: EnvironmentState
    reading: Readings  # zero where hidden
    belief: Belief
    plan: Plan  # its first row is the action
    planner_key: Key


class Episode(NamedTuple):
    """A finished episode."""

    records: Any  # for each of `task.max_steps` steps; zero where not valid
    valid: Array  # whether the episode was still running at each step
    success: Array
    final_state: EnvironmentState
    final_reading: Readings


class _Carry(NamedTuple):
    state: EnvironmentState
    reading: Readings
    filter_carry: Any
    plan: Plan
    docked: Array


def run_episode(
    agent: Any,
    environment: Environment,
    draws: Draws,
    index: Array,
    k: int,
    lane_count: int,
    record: Callable[[Decision], Any],
) -> Episode:
    """Run launch number `index` with `k` rollouts per decision, and keep `record(decision)` for each step.

    The loop ends once every episode of the enclosing `vmap` has ended.
    """
    estimator, task = agent.get_estimator(), environment.task
    known = agent.get_known(environment.world, task, environment.sigma)
    keys = draw_start(draws, index, task)[1]
    has_filter = not isinstance(estimator, Privileged)

    def take_step(carry: _Carry, step_index: Array) -> tuple[_Carry, Any]:
        step_keys = AgentKeys(*(jax.random.fold_in(key, step_index) for key in keys))
        if has_filter:
            belief = validate_belief(estimator, estimator.get_belief(carry.filter_carry, known, step_keys.estimator))
        else:
            belief = validate_belief(estimator, estimator.estimate(_reveal_truth(carry.state), known))
        if is_policy(agent.planner):
            plan = apply_policy(agent.planner, belief, known, step_keys.planner)[None]
        else:
            plan = select_plan(agent, belief, carry.plan, known, step_keys.planner, k, lane_count)
        state, time_step = environment.step(carry.state, plan[0])
        reading = _hide_position(time_step.observation)
        filter_carry = (
            estimator.update(carry.filter_carry, plan[0], reading, known, step_keys.model) if has_filter else None
        )
        recorded = record(Decision(carry.state, carry.reading, belief, plan, step_keys.planner))
        return _Carry(state, time_step.observation, filter_carry, plan, time_step.terminated), recorded

    state, reading = environment.start_launch(draws, index)
    filter_carry = estimator.init(_hide_position(reading), known, keys.estimator) if has_filter else None
    plan = jnp.zeros((1 if is_policy(agent.planner) else agent.mpc.horizon, 2))
    first = _Carry(state, reading, filter_carry, plan, jnp.array(False))
    last, records = _scan_until_docked(jax.jit(take_step), first, task.max_steps)
    return Episode(records, jnp.arange(task.max_steps) < last.state.step_index, last.docked, last.state, last.reading)


def _scan_until_docked(take_step: Callable[..., Any], first: _Carry, max_steps: int) -> tuple[_Carry, Any]:
    def advance(loop: tuple[Array, _Carry, Any]) -> tuple[Array, _Carry, Any]:
        step_index, carry, records = loop
        next_carry, recorded = take_step(carry, step_index)
        next_carry = jax.tree.map(lambda old, new: jnp.where(carry.docked, old, new), carry, next_carry)
        recorded = jax.tree.map(lambda value: jnp.where(carry.docked, jnp.zeros_like(value), value), recorded)
        return (
            step_index + 1,
            next_carry,
            jax.tree.map(lambda rows, row: rows.at[step_index].set(row), records, recorded),
        )

    start_index = jnp.zeros((), jnp.int32)
    shapes = jax.eval_shape(take_step, first, start_index)[1]
    records = jax.tree.map(lambda shape: jnp.zeros((max_steps, *shape.shape), shape.dtype), shapes)
    loop = start_index, first, records
    return jax.lax.while_loop(lambda loop: (loop[0] < max_steps) & any_in_batch(~loop[1].docked), advance, loop)[1:]


def _hide_position(reading: Readings) -> Readings:
    return reading._replace(positions=jnp.where(reading.visible, reading.positions, jnp.nan))


def _reveal_truth(state: EnvironmentState) -> Launch:
    assert isinstance(state.origin, Start)
    noise = state.origin.sample_sensor_noise(state.step_index - 1, 2)
    return Launch(state.ball[None], noise, state.origin.coasting_jolt_key)
