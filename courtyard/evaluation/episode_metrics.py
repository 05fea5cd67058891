"""A control task on one chunk of episodes. Each budget is a separate run, since a choice changes all later states."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from courtyard._internal.arrays import Key, Plan, Scalar
from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws
from courtyard.agent import Agent
from courtyard.decision.episode import Decision, Episode, run_episode
from courtyard.decision.estimation import measure_belief, select_planning_states
from courtyard.decision.mpc import predict_positions
from courtyard.ball.nudge.search import is_policy
from courtyard.ball.environment import Environment, EnvironmentState
from courtyard.experiment import Experiment
from courtyard.ball.speed_limit import require_speed
from courtyard.evaluation.accumulator import SettingResult, Totals, create_outcomes
from courtyard.evaluation.chunking import get_lane_count
from courtyard.ball.nudge.execution import MAX_IMAGINED_MISS
from courtyard.ball.nudge.fixed_point import sum_exactly

REPLAY_INTERVAL = 8  # the plan of every eighth decision is replayed in the real world


class PlanRecord(NamedTuple):
    """What is needed to compare one decision's plan with the real world afterwards."""

    ball: Array
    believed_state: Array
    plan: Plan


class ChunkOfEpisodes:
    """One chunk's episodes, with the methods of `DrawnChunk` that the streaming loop calls."""

    def __init__(self, experiment: Experiment, indices: Any) -> None:
        self.experiment, self.indices = experiment, indices

    def dispatch(self, agent: Agent, sigma: Scalar, launch_count: int) -> list[dict[str, Array]]:
        """Start the episodes at each budget."""
        experiment = self.experiment
        environment = Environment(experiment.world, experiment.task, sigma)
        return [_measure_episodes(agent, environment, experiment.draws, self.indices, k) for k in experiment.budgets]

    def summarise(self, agent: Agent, fetched: list[dict[str, Any]], launch_count: int) -> SettingResult:
        """Turn the fetched result of `dispatch` into totals and outcomes."""
        by_budget = [{name: values[:launch_count] for name, values in sums.items()} for sums in fetched]
        for sums in by_budget:
            require_speed(sums["max_speed"].max(), self.experiment.world, "In an episode, the ball reached")
            sums["velocity_error"] = np.where(np.isinf(sums["velocity_error"]), np.nan, sums["velocity_error"])
            sums["claimed"] = np.full(launch_count, np.nan)
            if agent.model is None:
                sums["imagined_count"] = sums["claimed"]
        totals = Totals(*np.array([[sum_exactly(sums[name]) for sums in by_budget] for name in Totals._fields]))
        last = by_budget[-1]
        with np.errstate(invalid="ignore"):
            outcomes = create_outcomes(
                success=last["success"] > 0,
                steps=last["decision_count"].astype(np.int32),
                final_miss=last["final_miss"],
                imagined_miss=(last["imagined_miss"] / last["imagined_count"]).astype(np.float32),
                real_miss=last["real_miss"] / last["replayed_count"],
                coverage=last["covered"] / last["decision_count"],
                position_error=last["position_error"] / last["decision_count"],
                velocity_error=last["velocity_error"] / last["decision_count"],
            )
        return SettingResult(totals, outcomes, np.empty(0) if agent.model is None else sum_exactly(last["plan_error"]))


def replay_plans(agent: Agent, environment: Environment, episode: Episode, records: PlanRecord, interval: int) -> Any:
    """Return the predicted and the real positions along the plan of every `interval`-th decision."""
    known = agent.get_known(environment.world, environment.task, environment.sigma)

    def replay(record: PlanRecord, step_index: Array, key: Key) -> tuple[Array, Array]:
        def take_step(state: EnvironmentState, action: Array) -> tuple[EnvironmentState, Array]:
            state = environment.step(state, action)[0]
            return state, state.ball[:2]

        start = episode.final_state._replace(ball=record.ball, step_index=step_index)
        real = jax.lax.scan(take_step, start, record.plan)[1]
        if agent.model is None:
            return jnp.full_like(real, jnp.inf), real
        return predict_positions(agent, record.believed_state[None], record.plan, known, key).mean(axis=0), real

    indices = jnp.arange(0, len(episode.valid), interval, dtype=jnp.int32)
    keys = jax.random.split(jax.random.key(0), len(indices))
    return jax.vmap(replay)(jax.tree.map(lambda values: values[::interval], records), indices, keys)


@jit
def _measure_episodes(agent: Agent, environment: Environment, draws: Draws, indices: Any, k: int) -> dict[str, Array]:
    """Return sums over each episode's decisions: those of `Totals`, and a few more."""
    task = environment.task
    known, lane_count = agent.get_known(environment.world, task, environment.sigma), get_lane_count(environment.world)

    def count_model_steps(decision: Decision) -> int:
        if is_policy(agent.planner):
            return 0
        states = select_planning_states(agent.score, decision.belief)
        positions = jax.eval_shape(lambda: predict_positions(agent, states, decision.plan, known, decision.planner_key))
        return k * positions.shape[0] * positions.shape[1]

    def record(decision: Decision) -> tuple[PlanRecord, dict[str, Array]]:
        errors = measure_belief(agent.get_estimator(), decision.belief, decision.state.ball)
        terms = errors._asdict() | {"decision_count": 1, "model_steps": count_model_steps(decision)}
        plan_record = PlanRecord(decision.state.ball, decision.belief.mean, decision.plan)
        return plan_record, {name: jnp.asarray(value, float) for name, value in terms.items()}

    def measure(index: Array) -> dict[str, Array]:
        episode = run_episode(agent, environment, draws, index, k, lane_count // len(indices), record)
        records, terms = episode.records
        predicted, real = replay_plans(agent, environment, episode, records, REPLAY_INTERVAL)
        replayed, imagined_miss = episode.valid[::REPLAY_INTERVAL], task.miss(predicted[:, -1])
        imagined = replayed & (imagined_miss < MAX_IMAGINED_MISS)
        sums = {name: values.sum() for name, values in terms.items()} | {
            "success": episode.success,
            "timed_count": episode.success,
            "steps": episode.success * episode.valid.sum(),
            "real_miss": task.miss(real[:, -1]).sum(where=replayed),
            "replayed_count": replayed.sum(),
            "imagined_miss": imagined_miss.sum(where=imagined),
            "imagined_count": imagined.sum(),
            "plan_error": jnp.linalg.norm(predicted - real, axis=-1).sum(axis=0, where=imagined[:, None]),
            "final_miss": task.miss(episode.final_state.ball),
            "max_speed": jnp.linalg.norm(records.ball[:, 2:] + records.plan[:, 0], axis=-1).max(),
        }
        return {name: values.astype(float) for name, values in sums.items()}

    return jax.vmap(measure)(indices)
