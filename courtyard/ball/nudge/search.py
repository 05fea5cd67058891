"""The single decision of the nudge task, for one launch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, Tree, compute_norm, replace_nan_with_inf
from courtyard._internal.distributions import sample_disc, sample_normals
from courtyard._internal.rng import AgentDraws, Stream
from courtyard._internal.trees import count_rows, get_rows
from courtyard.ball.nudge.prediction import bind_model, count_process_noise_samples
from courtyard.ball.problem import Courtyard
from courtyard.decision.controller import Choice, Controller, Scorer, create_choice, run_planner
from courtyard.decision.mpc import predict_plan
from courtyard.decision.world_model import WorldModel
from courtyard.protocols import Belief, Disc, Planner, Search, Trace
from courtyard.protocols.checks import require_shape

CLAIM_SAMPLE_COUNT = 64


@dataclass(frozen=True)
class NudgeSearch(Search):
    """A search over the disc of nudges."""

    stream: Stream

    def draw_trial(self, trial_index: Array, draw_count: Array) -> tuple[Array, Array]:
        """Draw from the launch's search stream, in the order of the lesson."""
        return sample_disc(self.stream, draw_count, 1, self.max_nudge)[0], sample_normals(self.stream, draw_count, 2)


class Prediction(NamedTuple):
    """What an agent expects of its nudge. Both are infinite for an agent that predicts no positions."""

    imagined_miss: Array  # of the mean ending
    claimed: Array  # the share of winning endings


class NudgeController(Controller):
    """Tries `k` nudges, with about `rollout_batch_size` rollouts in flight. Its carry is the episode's draws."""

    model: WorldModel
    planner: Planner
    scorer: Scorer
    k: int = eqx.field(static=True)
    rollout_batch_size: int = eqx.field(static=True)

    def start(self, known: Any, draws: AgentDraws) -> AgentDraws:
        """Keep the draws."""
        return draws

    def decide(self, carry: AgentDraws, belief: Belief, known: Any, key: Key) -> tuple[AgentDraws, Choice]:
        """Choose the cheapest nudge that the planner tries."""
        candidates = sample_disc(carry.candidate_stream, 0, self.k, known.task.max_nudge)
        trace = self.search(self.scorer.select_states(belief), candidates, known, carry)
        return carry, create_choice(select_best(trace), known)

    def search(self, states: Tree, candidates: Array, known: Courtyard, draws: AgentDraws) -> Trace:
        """Return the planner's trace, imagined from `states`."""
        model, scorer, key = self.model, self.scorer, draws.keys.model
        predict_endings = bind_model(model, states, known, key, in_bulk=True)

        def compute_cost(nudge: Action) -> Array:
            if scorer.reads_endings:
                return require_shape("score", scorer.component(predict_endings(nudge), known.task), ())
            return scorer.compute_cost(predict_plan(model, scorer, states, nudge[None], known, key), known)

        width = count_process_noise_samples(count_rows(states), known) * model.width
        batch_size = self.rollout_batch_size // (width if scorer.reads_endings else width * known.task.horizon)
        search = create_nudge_search(
            compute_cost, candidates, known.action_space, draws, batch_size, scorer.lower_bound
        )
        return run_planner(self.planner, search)

    def count_model_steps(self, states: Tree, known: Courtyard, key: Key) -> int:
        """Return the model steps in one evaluation of the cost. A model that goes straight to the ending takes one."""
        if not self.scorer.reads_endings:
            plan = jnp.zeros((1, 2))
            return jax.eval_shape(
                lambda: predict_plan(self.model, self.scorer, states, plan, known, key)
            ).terminated.size
        ending_count = len(jax.eval_shape(bind_model(self.model, states, known, key), jnp.zeros(2)))
        return ending_count * (known.task.horizon if self.model.is_one_step else 1)


class FirstCandidate(Controller):
    """Applies the launch's first random nudge, drawn from the disc of radius `max_nudge`."""

    max_nudge: Scalar

    def start(self, known: Any, draws: AgentDraws) -> Action:
        """Draw the nudge."""
        return sample_disc(draws.candidate_stream, 0, 1, self.max_nudge)[0]

    def decide(self, carry: Action, belief: Belief, known: Any, key: Key) -> tuple[Action, Choice]:
        """Choose it."""
        return carry, Choice(carry[None], carry)


def create_nudge_search(
    cost: Any, candidates: Array, disc: Disc, draws: AgentDraws, batch_size: int, lower_bound: Scalar | None = None
) -> NudgeSearch:
    """Return a search whose noise is its candidates, stretched from the uniform disc into standard normals."""
    points = candidates / disc.radius
    radius = compute_norm(points[..., :1], points[..., 1:])
    noise = points / radius * jnp.sqrt(-4 * jnp.log(jnp.minimum(radius, 1)))
    options = max(1, batch_size), lower_bound, jnp.zeros(2), disc.radius / 2
    return NudgeSearch(cost, candidates, disc, draws.keys.planner, *options, noise, draws.search_stream)


def select_best(trace: Trace) -> Action:
    """Return the cheapest nudge; the earliest on a tie."""
    return trace.nudges[replace_nan_with_inf(trace.costs).argmin()]


def predict_outcome(model: WorldModel | None, state: Tree, nudge: Action, known: Courtyard, key: Key) -> Prediction:
    """Predict from one state. To avoid selection bias, `key` must be independent of the search's."""
    if model is None:
        return Prediction(jnp.array(jnp.inf), jnp.array(jnp.inf))
    endings = bind_model(model, get_rows(state, None), known, key)(nudge)
    return Prediction(known.task.miss(endings.mean(axis=0)), known.task.wins(endings).mean())


def predict_success(model: WorldModel, samples: Tree, nudge: Action, known: Courtyard, key: Key) -> Array:
    """Return the share of winning endings from a belief's `samples`."""
    return known.task.wins(bind_model(model, samples, known, key, in_bulk=True)(nudge)).mean()
