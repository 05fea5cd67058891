"""How a chunk of episodes is sized, run and summed. Each budget is a run, as a choice changes all later states."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np

from courtyard._internal.backend import get_tuning, jit, trace_shapes
from courtyard.agent import BoundAgent
from courtyard.decision.controller import Controller, PolicyController, RecurrentController
from courtyard.decision.episode import validate_faults
from courtyard.decision.mpc import MAX_HORIZON, MPCController
from courtyard.errors import ArgumentError, InputError
from courtyard.evaluation.accumulator import SettingResult, Sum, create_outcomes, get_objective
from courtyard.evaluation.episode_metrics import EpisodeMetrics, measure_episodes
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.policies.baselines import PersistentRandomActions, RandomActions
from courtyard.protocols import Disc, Problem

MIN_CHUNK_SIZE = 24  # a sequential planner has only the episodes to vectorise over
MAX_CHUNK_SIZE = 2**17  # a chunk's fixed-point sums must fit in int32
MAX_ROLLOUTS_PER_LAUNCH = 16_000_000


@dataclass(frozen=True)
class Evaluator:
    """Evaluates agents in any problem, through the episode loop.

    Attributes:
        experiment: The problem, the launches and the budgets.
        shares_budgets: Whether a run at one budget also gives the results at all smaller ones.
    """

    experiment: BaseExperiment
    shares_budgets: ClassVar[bool] = False

    @property
    def k(self) -> int:
        """The largest budget."""
        return self.experiment.budgets[-1]

    def get_chunk_size(self, agents: Iterable[BoundAgent]) -> int:
        """Return `experiment.chunk`, or by default a size that suits the device, within the limit on memory."""
        tuning, agents = get_tuning(), list(agents)
        rollout_count = max(map(self.count_rollouts, agents))
        if rollout_count > MAX_ROLLOUTS_PER_LAUNCH:
            raise InputError(
                f"One launch needs the memory of {rollout_count:,} rollouts, above the limit of "
                f"{MAX_ROLLOUTS_PER_LAUNCH:,}. Lower k, the horizon, the number of steps, the score's samples or the "
                "model's size."
            )
        preferred = agents[0].problem.rollout_batch_size // max(map(self.count_parallel_rollouts, agents))
        size = self.experiment.chunk or min(tuning.launches, max(MIN_CHUNK_SIZE, preferred))
        return max(1, min(size, self.experiment.launches, tuning.max_rollout_count // rollout_count, MAX_CHUNK_SIZE))

    def count_workers(self, agents: Iterable[BoundAgent]) -> int:
        """Return the number of chunks in flight on each device."""
        has_network = any(agent.model and agent.model.width > 1 for agent in agents)
        return get_tuning().network_workers if has_network else get_tuning().workers

    def count_rollouts(self, agent: BoundAgent) -> int:
        """Return the memory of one episode in simulator rollouts, with one candidate's rollouts in flight."""
        problem, width = agent.problem, agent.model.width if agent.model else 1
        rollouts = (max(1, agent.scorer.samples) + problem.max_steps // 8) * width
        longest_plan = problem.max_steps if problem.schedule.has_ending else MAX_HORIZON
        plans = (
            min(agent.mpc.horizon * problem.schedule.interval, longest_plan)
            * (self.k + rollouts + problem.max_steps)
            // 4
        )
        readings = problem.max_steps * problem.reading_layout.size // 4
        return max(1, readings, problem.state_width * max(agent.observer.width, plans))

    def count_parallel_rollouts(self, agent: BoundAgent) -> int:
        """Return the rollouts that one episode counts for in filling the device. A chunk waits for its longest."""
        return 2 * self.k

    def create_controller(self, agent: BoundAgent, chunk_size: int) -> Controller:
        """Return the agent's policy, or its planner at the largest budget."""
        return agent.policy or self.create_planner(agent, chunk_size)

    def create_planner(self, agent: BoundAgent, chunk_size: int) -> Controller:
        """Return model-predictive control."""
        assert agent.model and agent.planner
        batch_size = agent.problem.rollout_batch_size // chunk_size
        return MPCController(agent.model, agent.planner, agent.scorer, agent.mpc, self.k, batch_size)

    def create_explorer(self, problem: Problem, max_action: float | None, persists: bool) -> tuple[Problem, Controller]:
        """Return the problem in which random trials are collected, and their controller.

        Args:
            problem: The real problem.
            max_action: The radius of the disc that actions are drawn from, in place of the action space.
            persists: Whether each action is repeated for a few steps.
        """
        if max_action is not None and not isinstance(problem.action_space, Disc):
            raise ArgumentError("max_nudge", max_action, "None (null) where the action space is a Box")
        space = problem.action_space if max_action is None else Disc(max_action)
        if persists and problem.schedule.interval == 1:
            return problem, RecurrentController(PersistentRandomActions(space))
        return problem, PolicyController(RandomActions(space))

    def draw_chunk(self, indices: Any) -> Any:
        """Return what all settings share of the episodes numbered `indices`."""
        return indices

    def dispatch(self, chunk: Any, agent: BoundAgent, launch_count: int) -> Any:
        """Start the episodes at each budget, and return the device arrays that `summarise` needs."""
        controller, draws = self.create_controller(agent, len(chunk)), self.experiment.draws
        return [jit(measure_episodes)(agent, controller.with_budget(k), draws, chunk) for k in self.experiment.budgets]

    def summarise(self, agent: BoundAgent, fetched: Any, launch_count: int) -> SettingResult:
        """Turn the fetched result of `dispatch` into totals and outcomes."""
        by_budget: list[EpisodeMetrics] = jax.tree.map(lambda values: values[:launch_count], fetched)
        for metrics in by_budget:
            validate_faults(metrics.fault, agent.problem)
            agent.problem.validate_speed(metrics.max_speed.max())
            metrics.totals["squared_return"] = Sum(metrics.outcomes["return"].astype(float) ** 2, np.ones(launch_count))
        terms = (metrics.means | metrics.totals for metrics in by_budget)
        totals, last = jax.tree.map(lambda *values: np.sum(values, axis=1, dtype=float), *terms), by_budget[-1]
        means = {name: None if values is None else values.mean for name, values in last.means.items()}
        plan_error = jax.tree.map(lambda values: values.sum(axis=0, dtype=float), last.plan_error)
        return SettingResult(totals, create_outcomes(launch_count, last.outcomes | means), plan_error)

    def measure_objective(self, chunk: Any, agent: BoundAgent) -> Callable[[int], np.ndarray]:
        """Start the episodes, and return a function that fetches the success, or else the return, of the first n."""
        dispatched = self.dispatch(chunk, agent, len(chunk))
        return lambda count: get_objective(self.summarise(agent, jax.device_get(dispatched), count).outcomes)

    def trace(self, agent: BoundAgent) -> None:
        """Trace one episode, which checks the shapes that the components return."""
        trace_shapes(
            measure_episodes, agent, self.create_controller(agent, 1), self.experiment.draws, get_chunk_indices(0, 1)
        )


def get_chunk_indices(first: int, chunk_size: int) -> np.ndarray:
    """Return a full chunk's launch numbers. The last chunk runs past the end, so that it needs no new shapes."""
    return np.arange(first, first + chunk_size, dtype=np.int32)
