"""Model-predictive control: search over sequences of actions, and apply the first action of the best."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key, Plan, Scalar, clip_norm, replace_nan_with_inf
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import validate_boolean, validate_integer, validate_number
from courtyard.decision.estimation import select_planning_states
from courtyard.ball.nudge.search import run_planner
from courtyard.decision.prediction import get_model_width, sample_trajectories
from courtyard.protocols import Belief, Known, Search, Trajectories
from courtyard.protocols.checks import require_shape

MAX_HORIZON = 1_000


class MPC(eqx.Module):
    """How candidate plans are proposed in a control task.

    Attributes:
        horizon: The number of actions in a plan.
        warm_start: Whether candidates are drawn around the previous plan, shifted by one step, which is then the
            first candidate. Otherwise they are drawn around zero.
        knots: The noise is linear between this many evenly spaced knots. With None, each step has its own.
        min_noise: The smallest standard deviation of a candidate's noise, as a share of `task.max_action`.
        max_noise: The largest. The candidates spread geometrically between the two.
    """

    horizon: int = eqx.field(default=36, static=True)
    warm_start: bool = eqx.field(default=True, static=True)
    knots: int | None = eqx.field(default=6, static=True)
    min_noise: Scalar = 0.2
    max_noise: Scalar = 2.5

    def __post_init__(self) -> None:
        self.horizon = validate_integer("horizon", self.horizon, 1, MAX_HORIZON)
        self.warm_start = validate_boolean("warm_start", self.warm_start)
        self.knots = None if self.knots is None else validate_integer("knots", self.knots, 2, MAX_HORIZON)
        self.min_noise = validate_number("min_noise", self.min_noise, 0, 100, above=True)
        self.max_noise = validate_number("max_noise", self.max_noise, 0, 100, above=True)


@dataclass(frozen=True)
class PlanSearch(Search):
    """A search over sequences of actions. Its cost clips them, so a candidate may exceed the limit."""

    def draw_trial(self, trial_index: Array, draw_count: Array) -> tuple[Array, Array]:
        """Return this trial's candidate and its scaled noise."""
        return self.candidates[trial_index], self.spread * self.noise[trial_index]


def select_plan(
    agent: Any, belief: Belief, previous_plan: Plan, known: Known, key: Key, k: int, lane_count: int
) -> Plan:
    """Return the cheapest of `k` plans that the agent's planner tries."""
    mpc, limit = agent.mpc, known.task.max_action
    noise_key, planner_key, model_key = jax.random.split(key, 3)
    states = select_planning_states(agent.score, belief)

    def compute_cost(plan: Plan) -> Array:
        actions = clip_norm(plan, limit)
        positions = predict_positions(agent, states, actions, known, model_key)
        return require_shape("score", agent.score.compute_cost(Trajectories(positions, actions), known.task), ())

    noise = _sample_plan_noise(mpc, noise_key, k)
    scales = limit * mpc.min_noise * (mpc.max_noise / mpc.min_noise) ** jnp.array(np.arange(k) * (5**0.5 - 1) / 2 % 1)
    center = jnp.zeros_like(previous_plan)
    if mpc.warm_start:
        center, scales = center.at[:-1].set(previous_plan[1:]), scales.at[0].set(0)
    candidates, spread = center + scales[:, None, None] * noise, limit * (mpc.min_noise * mpc.max_noise) ** 0.5
    batch_size = max(1, lane_count // (len(states) * get_model_width(agent.model)))
    search = PlanSearch(compute_cost, candidates, limit, planner_key, batch_size, None, center, spread, noise)
    trace = run_planner(agent.planner, search)
    return search.clip(trace.nudges[jnp.argmin(replace_nan_with_inf(trace.costs))])


def predict_positions(agent: Any, states: Array, plan: Plan, known: Known, key: Key) -> Array:
    """Roll the agent's model out. Jolts are sampled only for a score with `samples`: one draw would bias the plan."""
    if not getattr(agent.score, "samples", 0):
        known = known._replace(world=known.world._replace(jolt=None))
    elif known.world.jolt is not None:
        states = jnp.broadcast_to(states, (max(len(states), agent.score.samples), states.shape[1]))
    return sample_trajectories(agent.model, states, plan, known, key)


def _sample_plan_noise(mpc: MPC, key: Key, count: int) -> Array:
    knot_count = min(mpc.knots or mpc.horizon, mpc.horizon)
    noise = sample_normals(create_fast_stream(key), 0, count * knot_count * 2).reshape(count, knot_count, 2)
    if knot_count == mpc.horizon:
        return noise
    offsets = np.linspace(0, knot_count - 1, mpc.horizon)[:, None] - np.arange(knot_count)
    return jnp.einsum("hn,kna->kha", np.maximum(1 - np.abs(offsets), 0), noise)
