"""Model-predictive control: search over sequences of actions, and apply the first action of the best."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key, Plan, Scalar, Tree, replace_nan_with_inf
from courtyard._internal.distributions import sample_normals
from courtyard._internal.options import create_integer_option, create_number_option, create_option
from courtyard._internal.rng import AgentDraws, create_fast_stream
from courtyard._internal.trees import count_rows, repeat_rows
from courtyard._internal.validation import validate_boolean
from courtyard.decision.controller import Choice, Controller, Scorer, run_planner
from courtyard.decision.world_model import WorldModel, sample_trajectories
from courtyard.protocols import ActionSpace, Belief, Planner, Problem, Search, Trajectories

MAX_HORIZON = 1_000


class MPC(eqx.Module):
    """How candidate plans are proposed, where an episode has several decisions.

    Attributes:
        horizon: The number of decisions in a plan.
        warm_start: Whether candidates are drawn around the previous plan, shifted by one step, which is then the
            first candidate. Otherwise they are drawn around zero.
        knots: The noise is linear between this many evenly spaced knots. With None, each step has its own.
        min_noise: The smallest standard deviation of a candidate's noise, as a share of the largest action.
        max_noise: The largest. The candidates spread geometrically between the two.
    """

    horizon: int = create_integer_option(36, 1, MAX_HORIZON)
    warm_start: bool = create_option(True, validate_boolean, static=True)
    knots: int | None = create_integer_option(6, 2, MAX_HORIZON, optional=True)
    min_noise: Scalar = create_number_option(0.2, 0, 100, above=True)
    max_noise: Scalar = create_number_option(2.5, 0, 100, above=True)


@dataclass(frozen=True)
class PlanSearch(Search):
    """A search over sequences of actions. Its cost clips them, so a candidate may exceed the limit."""

    def draw_trial(self, trial_index: Array, draw_count: Array) -> tuple[Array, Array]:
        """Return this trial's candidate and its scaled noise."""
        return self.candidates[trial_index], self.spread * self.noise[trial_index]


class _Carry(NamedTuple):
    plan: Plan
    decision_index: Array


class MPCController(Controller):
    """Tries `k` plans at each decision, with about `rollout_batch_size` rollouts in flight. Its carry is its plan."""

    model: WorldModel
    planner: Planner
    scorer: Scorer
    options: MPC
    k: int = eqx.field(static=True)
    rollout_batch_size: int = eqx.field(static=True)

    def start(self, known: Problem, draws: AgentDraws) -> _Carry:
        """Return the plan at the centre of the action space. No plan reaches past an ending."""
        return _Carry(jnp.zeros((self._get_horizon(known), *known.action_space.shape)), jnp.array(0))

    def decide(self, carry: _Carry, belief: Belief, known: Problem, key: Key) -> tuple[_Carry, Choice]:
        """Choose the cheapest plan that the planner tries."""
        options, space = self.options, known.action_space.isotropic
        noise_key, planner_key, model_key = jax.random.split(key, 3)
        states = self.scorer.select_states(belief)

        def compute_cost(plan: Plan) -> Array:
            actions = known.action_space.from_isotropic(space.clip(plan))
            trajectories = predict_plan(
                self.model, self.scorer, states, actions, known, model_key, carry.decision_index
            )
            return self.scorer.compute_cost(trajectories, known)

        noise = _sample_plan_noise(options, len(carry.plan), space, noise_key, self.k)
        quantiles = jnp.array(np.arange(self.k) * (5**0.5 - 1) / 2 % 1)
        scales = space.radius * options.min_noise * (options.max_noise / options.min_noise) ** quantiles
        center = jnp.zeros_like(carry.plan)
        if options.warm_start:
            center, scales = center.at[:-1].set(carry.plan[1:]), scales.at[0].set(0)
        candidates = center + scales.reshape(-1, *[1] * center.ndim) * noise
        spread = space.radius * (options.min_noise * options.max_noise) ** 0.5
        batch_size = max(1, self.rollout_batch_size // (count_rows(states) * self.model.width))
        search = PlanSearch(compute_cost, candidates, space, planner_key, batch_size, None, center, spread, noise)
        trace = run_planner(self.planner, search)
        best = space.clip(trace.nudges[jnp.argmin(replace_nan_with_inf(trace.costs))])
        plan = known.action_space.from_isotropic(best)
        return _Carry(best, carry.decision_index + 1), Choice(plan, plan[0], jnp.isnan(trace.costs).any())

    def with_budget(self, k: int) -> Self:
        """Return this controller with `k` plans per decision."""
        return replace(self, k=k)

    def count_decision_steps(self, belief: Belief, known: Problem) -> int:
        """Return the model steps of one decision."""
        states = _repeat_for_noise(self.scorer, self.scorer.select_states(belief), known)
        return (
            self.k * count_rows(states) * self.model.rollout_count * self._get_horizon(known) * known.schedule.interval
        )

    def _get_horizon(self, known: Problem) -> int:
        schedule = known.schedule
        return min(self.options.horizon, schedule.decision_count) if schedule.has_ending else self.options.horizon


def predict_plan(
    model: WorldModel, scorer: Scorer, states: Tree, plan: Plan, known: Problem, key: Key, decision_index: Any = 0
) -> Trajectories:
    """Roll `plan` out. Noise is sampled only for a score with `samples`, since one draw would bias the plan."""
    known = known if scorer.samples else known.remove_noise()
    states = _repeat_for_noise(scorer, states, known)
    actions, ending_index = known.schedule.expand_plan(plan), known.schedule.get_ending_index(decision_index, plan)
    return sample_trajectories(model, states, actions, known, key, ending_index)


def _repeat_for_noise(scorer: Scorer, states: Tree, known: Problem) -> Tree:
    return repeat_rows(states, scorer.samples) if scorer.samples and known.is_stochastic else states


def _sample_plan_noise(options: MPC, horizon: int, space: ActionSpace, key: Key, count: int) -> Array:
    knot_count = min(options.knots or horizon, horizon)
    noise = sample_normals(create_fast_stream(key), 0, count * knot_count * space.size).reshape(count, knot_count, -1)
    if knot_count < horizon:
        offsets = np.linspace(0, knot_count - 1, horizon)[:, None] - np.arange(knot_count)
        noise = jnp.einsum("hn,kna->kha", np.maximum(1 - np.abs(offsets), 0), noise)
    return noise.reshape(count, horizon, *space.shape)
