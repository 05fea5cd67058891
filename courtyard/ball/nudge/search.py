"""The single decision of the nudge task, for one launch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar, clip_norm, compute_norm
from courtyard._internal.distributions import sample_disc, sample_normals
from courtyard._internal.rng import Stream
from courtyard.decision.prediction import bind_model, count_process_noise_samples, get_model_width, is_dynamics
from courtyard.ball.launch import AgentKeys
from courtyard.protocols import Belief, Known, Planner, Search, Trace
from courtyard.protocols.checks import create_contract_error, require_shape

CLAIM_SAMPLE_COUNT = 64


@dataclass(frozen=True)
class NudgeSearch(Search):
    """A search over the disc of nudges."""

    stream: Stream

    def draw_trial(self, trial_index: Array, draw_count: Array) -> tuple[Array, Array]:
        """Draw from the launch's search stream, in the order of the lesson."""
        return sample_disc(self.stream, draw_count, 1, self.max_nudge)[0], sample_normals(self.stream, draw_count, 2)


class Prediction(NamedTuple):
    """What an agent expects of its nudge. Both are infinite for an agent without a model."""

    imagined_miss: Array  # of the mean ending
    claimed: Array  # the share of winning endings


def is_policy(planner: Any) -> bool:
    """Return whether the component in the planner's place follows the `Policy` protocol."""
    return hasattr(planner, "select_action")


def apply_policy(policy: Any, belief: Belief, known: Known, key: Key) -> Action:
    """Return the policy's action, within the task's limit."""
    return clip_norm(require_shape("policy", policy.select_action(belief, known, key), (2,)), known.task.max_action)


def create_nudge_search(
    cost: Any,
    candidates: Array,
    max_nudge: Scalar,
    stream: Stream,
    key: Key,
    batch_size: int,
    lower_bound: Scalar | None = None,
) -> NudgeSearch:
    """Return a search whose noise is its candidates, stretched from the uniform disc into standard normals."""
    points = candidates / max_nudge
    radius = compute_norm(points[..., :1], points[..., 1:])
    noise = points / radius * jnp.sqrt(-4 * jnp.log(jnp.minimum(radius, 1)))
    center, spread = jnp.zeros(2), max_nudge / 2
    return NudgeSearch(cost, candidates, max_nudge, key, max(1, batch_size), lower_bound, center, spread, noise, stream)


def run_planner(planner: Planner, search: Search) -> Trace:
    """Return the planner's trace, with its shapes checked."""
    trace = planner(search)
    if not isinstance(trace, Trace):
        raise create_contract_error("planner", f"a {type(trace).__name__}")
    nudges = require_shape("planner", trace.nudges, search.candidates.shape)
    return Trace(nudges, require_shape("planner", trace.costs, (search.budget,)))


def search_nudge(
    model: Any,
    planner: Planner,
    score: Any,
    states: Array,
    known: Known,
    candidates: Array,
    stream: Stream,
    keys: AgentKeys,
    lane_count: int,
) -> Trace:
    """Search from `states`, with about `lane_count` simulator rollouts' worth of memory in use at once."""
    predict_endings = bind_model(model, states, known, keys.model, in_bulk=True)

    def compute_cost(nudge: Action) -> Array:
        return require_shape("score", score(predict_endings(nudge), known.task), ())

    batch_size = lane_count // (count_process_noise_samples(len(states), known) * get_model_width(model))
    lower_bound = getattr(score, "lower_bound", None)
    max_nudge = known.task.max_nudge
    search = create_nudge_search(compute_cost, candidates, max_nudge, stream, keys.planner, batch_size, lower_bound)
    return run_planner(planner, search)


def count_model_steps(model: Any, states: Array, known: Known, key: Key) -> int:
    """Return the model steps in one evaluation of the cost. A model that goes straight to the ending takes one."""
    ending_count = len(jax.eval_shape(bind_model(model, states, known, key), jnp.zeros(2)))
    return ending_count * (known.task.horizon if is_dynamics(model) else 1)


def predict_outcome(model: Any, state: Array, nudge: Action, known: Known, key: Key) -> Prediction:
    """Predict from one state. To avoid selection bias, `key` must be independent of the search's."""
    if model is None:
        return Prediction(jnp.array(jnp.inf), jnp.array(jnp.inf))
    endings = bind_model(model, state[None], known, key)(nudge)
    return Prediction(known.task.miss(endings.mean(axis=0)), known.task.wins(endings).mean())


def predict_success(model: Any, samples: Array, nudge: Action, known: Known, key: Key) -> Array:
    """Return the share of winning endings from a belief's `samples`."""
    return known.task.wins(bind_model(model, samples, known, key, in_bulk=True)(nudge)).mean()
