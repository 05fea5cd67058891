"""A chosen plan, as its model predicts it and as it would really have gone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Plan, Tree
from courtyard._internal.trees import get_rows
from courtyard.agent import BoundAgent
from courtyard.decision.episode import Decision
from courtyard.decision.mpc import predict_plan


class PlanRecord(NamedTuple):
    """What is needed to compare one decision's plan with the real world afterwards."""

    state: Tree
    believed_state: Tree
    plan: Plan

    @classmethod
    def from_decision(cls, decision: Decision) -> PlanRecord:
        """Return the record of `decision`."""
        return cls(decision.state, decision.belief.mean, decision.choice.plan)


class Path(NamedTuple):
    """The course of a plan, by step. What a model does not predict is None."""

    positions: Any
    rewards: Any


class Replay(NamedTuple):
    """A plan's predicted and real course. Both end at `last_index`: the first step at which either terminates."""

    predicted: Path
    real: Path
    last_index: Array


def replay_plans(agent: BoundAgent, source: Any, records: PlanRecord, interval: int) -> Replay:
    """Replay the plan of every `interval`-th decision, with the real noise from `source`."""
    problem, schedule = agent.problem, agent.problem.schedule

    def replay(record: PlanRecord, decision_index: Array, key: Key) -> Replay:
        def take_step(state: Tree, inputs: tuple[Array, Action]) -> tuple[Tree, tuple[Path, Array]]:
            state, reward, terminated = problem.step(state, inputs[1], problem.get_step_key(source, inputs[0]))
            return state, (Path(problem.get_position(state), reward), terminated)

        actions = schedule.expand_plan(record.plan)
        indices = schedule.first_step + decision_index * schedule.interval + jnp.arange(len(actions))
        real, terminated = jax.lax.scan(take_step, record.state, (indices, actions))[1]
        if (ending_index := schedule.get_ending_index(decision_index, record.plan)) is not None:
            terminated = jnp.arange(len(actions)) == ending_index
            real = real._replace(rewards=real.rewards * terminated)
        predicted = Path(None, None)
        if agent.model:
            states = get_rows(record.believed_state, None)
            rollouts = predict_plan(agent.model, agent.scorer, states, record.plan, agent.known, key, decision_index)
            predicted = jax.tree.map(lambda values: values.mean(axis=0), Path(rollouts.positions, rollouts.rewards))
            terminated |= rollouts.terminated.mean(axis=0) > 0.5
        return Replay(predicted, real, jnp.argmax(terminated.at[-1].set(True)))

    indices = jnp.arange(0, schedule.decision_count, interval, dtype=jnp.int32)
    keys = jax.random.split(jax.random.key(0), len(indices))
    return jax.vmap(replay)(get_rows(records, slice(None, None, interval)), indices, keys)
