"""What is measured in each episode: its outcome, its beliefs, and its plans against the real world."""

from collections import OrderedDict
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.rng import Draws
from courtyard._internal.trees import is_finite
from courtyard.agent import BoundAgent
from courtyard.decision.controller import Controller
from courtyard.decision.episode import Decision, draw_start, run_episode
from courtyard.evaluation.accumulator import Sum
from courtyard.evaluation.belief_metrics import measure_belief
from courtyard.evaluation.replay import Path, PlanRecord, Replay, replay_plans
from courtyard.protocols import Problem

REPLAY_STEP_COUNT = 8  # after each such number of steps, a decision's plan is replayed in the real world
MAX_PREDICTED_VALUE = 1e6  # a measure of a predicted position beyond this counts as none, since it would swamp the mean


class EpisodeMetrics(NamedTuple):
    """The measurements of an episode. A `Sum` is None where it does not apply."""

    outcomes: dict[str, Array]  # one value each
    means: dict[str, Sum | None]  # over its decisions; these are outcomes too
    totals: dict[str, Sum | None]  # further terms of a `Curve`
    plan_error: Sum | None  # by step of a plan
    fault: Array
    max_speed: Array


def measure_episodes(agent: BoundAgent, controller: Controller, draws: Draws, indices: Any) -> EpisodeMetrics:
    """Run and measure the episodes numbered `indices`."""
    problem = agent.problem
    interval = max(1, REPLAY_STEP_COUNT // problem.schedule.interval)

    def record(constants: dict[str, Array], decision: Decision) -> tuple[Any, ...]:
        errors = measure_belief(agent.observer, decision.belief, decision.state, problem)
        model_steps = controller.count_decision_steps(decision.belief, agent.known)
        is_covered = agent.observer.covers_constants(decision.belief, constants, problem)
        return (
            PlanRecord.from_decision(decision),
            errors,
            is_covered,
            jnp.array(model_steps, float),
            decision.choice.has_nan_cost,
        )

    def measure(index: Array) -> EpisodeMetrics:
        start = draw_start(problem, draws, index)
        episode = run_episode(problem, agent.observer, controller, agent.known, start, partial(record, start.constants))
        (plans, errors, is_covered, model_steps, has_nan_cost), valid, last = (
            episode.records,
            episode.valid,
            episode.last,
        )
        replays, is_replayed = replay_plans(agent, start.source, plans, interval), valid[::interval]
        predicted, real, is_imagined = jax.vmap(lambda replay: _measure_replay(replay, problem))(replays)
        # A replayed decision stands for those up to the next, any of which may have met a NaN.
        has_nan_cost = jnp.pad(has_nan_cost, (0, -len(valid) % interval)).reshape(-1, interval).any(axis=1)
        success = problem.is_success(last.state) if problem.has_success else None
        final = problem.measure_position(problem.get_position(last.state))

        outcomes = OrderedDict({} if success is None else {"success": success})
        outcomes |= {"steps": last.step_count, "return": last.total_reward}
        outcomes |= {f"final_{name}": value for name, value in final.items()}
        means = OrderedDict({f"imagined_{name}": _sum(predicted.get(name), is_replayed & is_imagined) for name in real})
        means |= {f"real_{name}": _sum(values, is_replayed) for name, values in real.items()}
        means |= {name: _sum(values, valid) for name, values in errors.items()}
        if start.constants:
            outcomes |= start.constants
            means["constants_coverage"] = _sum(None if is_covered is None else is_covered[valid.sum() - 1], True)
        totals = {
            "success": _sum(success, True),
            "mean_return": _sum(last.total_reward, True),
            "mean_steps": _sum(last.step_count, True if success is None else success),
            "model_steps": Sum(model_steps[0], jnp.ones(())),
            "unimagined": _sum(has_nan_cost | ~is_imagined, is_replayed) if agent.model else None,
        }
        plan_error = None
        if replays.predicted.positions is not None:
            distances = jnp.linalg.norm(replays.predicted.positions - replays.real.positions, axis=-1)
            plan_error = jax.vmap(_sum, 1)(distances, (is_replayed & is_imagined)[:, None] & jnp.isfinite(distances))
        speeds = jax.vmap(problem.measure_speed)(plans.state, plans.plan[:, 0])
        return EpisodeMetrics(outcomes, means, totals, plan_error, last.fault, speeds.max())

    return jax.vmap(measure)(indices)


def _measure_replay(replay: Replay, problem: Problem) -> tuple[dict[str, Array], dict[str, Array], Array]:
    """Return the measures of the predicted and of the real course at their end, and whether the first are usable."""

    def measure_path(path: Path) -> dict[str, Array]:
        measures = {} if path.positions is None else problem.measure_position(path.positions[replay.last_index])
        if path.rewards is not None:
            measures["return"] = path.rewards.sum(where=jnp.arange(len(path.rewards)) <= replay.last_index)
        return measures

    predicted = measure_path(replay.predicted)
    position = 0.0 if replay.predicted.positions is None else replay.predicted.positions[replay.last_index]
    is_imagined = is_finite((predicted, position))
    for name in predicted.keys() - {"return"}:
        is_imagined &= predicted[name] < MAX_PREDICTED_VALUE
    return predicted, measure_path(replay.real), is_imagined


def _sum(values: Array | None, is_counted: Any) -> Sum | None:
    if values is None:
        return None
    return Sum(jnp.sum(jnp.where(is_counted, values, 0), dtype=float), jnp.sum(is_counted, dtype=float))
