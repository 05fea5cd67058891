"""The evaluator of the nudge task. With one decision, every budget can be read from one trace of the planner."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from courtyard._internal.backend import get_tuning, jit
from courtyard.agent import BoundAgent
from courtyard.ball.nudge import execution, stages
from courtyard.ball.nudge.fixed_point import sum_exactly
from courtyard.ball.nudge.prediction import count_process_noise_samples
from courtyard.ball.nudge.search import CLAIM_SAMPLE_COUNT, FirstCandidate, NudgeController
from courtyard.ball.speed_limit import validate_reachable_speed
from courtyard.decision.controller import Controller
from courtyard.decision.episode import NONFINITE_ACTION
from courtyard.decision.observer import Observer
from courtyard.decision.world_model import WorldModel
from courtyard.errors import InputError
from courtyard.evaluation.accumulator import SettingResult, Sum, create_outcomes
from courtyard.evaluation.evaluator import Evaluator, get_chunk_indices
from courtyard.protocols import Belief
from courtyard.protocols.checks import create_contract_error


class DrawnChunk(NamedTuple):
    """One chunk's launches and candidates, which all settings share."""

    batch: stages.Batch
    candidates: Array


class Measurement(NamedTuple):
    """One setting's results on one chunk: all that leaves the device."""

    execution: execution.Execution
    claims: Any  # `PickTotals` from the beliefs' samples, which replace the claims in `execution`; or None
    errors: dict[str, Any]
    model_steps: Array
    has_predictions: bool
    constants: dict[str, Array]

    def compute_sums(self) -> dict[str, Any]:
        """Return the sums over launches at each budget, by name."""
        sums = dict(zip(execution.SUM_COLUMNS, self.execution.totals.compute_sums(), strict=True))
        return sums if self.claims is None else sums | {"claimed": self.claims.compute_sums()[0]}

    def get_outcomes(self) -> dict[str, Any]:
        """Return the columns of `Result.outcomes`, by name. One that does not apply is None."""
        columns = dict(zip(execution.OUTCOME_COLUMNS, self.execution.totals.outcomes, strict=True))
        columns |= {"success": columns["success"] > 0, "covered": self.errors["coverage"]}
        columns |= {name: self.errors[name] for name in ("position_error", "velocity_error")}
        if self.constants:
            columns |= self.constants | {"constants_coverage": self.errors["constants_coverage"]}
        if not self.has_predictions:
            return columns | {"claimed": None, "imagined_miss": None}
        return columns if self.claims is None else columns | {"claimed": self.claims.outcomes[0]}


@dataclass(frozen=True)
class NudgeEvaluator(Evaluator):
    """Runs the stages of `stages.py` and `execution.py` in order.

    Attributes:
        transform: Is applied to each stage. By default it compiles them one by one.
    """

    transform: Callable[..., Any] = jit
    shares_budgets: ClassVar[bool] = True

    def count_workers(self, agents: Iterable[BoundAgent]) -> int:
        """Its stages are short, so those of a network may overlap too."""
        return get_tuning().workers

    def count_rollouts(self, agent: BoundAgent) -> int:
        """Return the memory of one launch, with one candidate's rollouts in flight."""
        known: Any = agent.known
        task, width = known.task, agent.model.width if agent.model else 1
        rollouts = count_process_noise_samples(max(1, agent.scorer.samples), known) * width
        jolts = known.is_stochastic * max(rollouts, CLAIM_SAMPLE_COUNT) * task.horizon // 4
        readings = max(32, known.reading_layout.size) * task.nudge_step
        return max(self.k, readings, 256, agent.observer.width * (8 if known.world.posts else 1), rollouts, jolts)

    def count_parallel_rollouts(self, agent: BoundAgent) -> int:
        """Many planning states fill the device with fewer launches, and `play` computes a whole chunk."""
        return max(self.k, 32 * min(max(1, agent.scorer.samples), 4096))

    def create_planner(self, agent: BoundAgent, chunk_size: int) -> NudgeController:
        """Return the search for one nudge."""
        assert agent.model and agent.planner
        return NudgeController(
            agent.model, agent.planner, agent.scorer, self.k, agent.known.rollout_batch_size // chunk_size
        )

    def create_explorer(self, problem: Any, max_action: float | None, persists: bool) -> tuple[Any, Controller]:
        """Return the launch's first random nudge, which may exceed the task's limit."""
        max_action = problem.task.max_nudge if max_action is None else max_action
        validate_reachable_speed(problem.world, problem.task, max_action)
        task = replace(problem.task, max_nudge=max(problem.task.max_nudge, max_action))
        return replace(problem, task=task, replays_lesson_noise=False), FirstCandidate(max_action)

    def draw_chunk(self, indices: Any) -> DrawnChunk:
        """Draw the launches numbered `indices`, and their candidates."""
        problem = self.experiment.create_problem(0.0)
        batch = self.transform(stages.draw_batch)(self.experiment.draws, indices, problem)
        candidates = self.transform(stages.draw_candidates)(
            batch.draws.candidate_stream, problem.task.max_nudge, self.k
        )
        return DrawnChunk(batch, candidates)

    def decide(self, chunk: DrawnChunk, agent: BoundAgent) -> tuple[Belief, stages.Searches]:
        """Estimate each state, and search for a nudge."""
        run, batch, known = self.transform, chunk.batch, agent.known
        beliefs, states = run(stages.estimate_beliefs)(agent.observer, agent.scorer, batch, agent.problem, known)
        if agent.policy:
            return beliefs, run(stages.apply_policies)(agent.policy, beliefs, known, batch, self.k)
        planner = self.create_planner(agent, len(chunk.candidates))
        return beliefs, run(stages.search_nudges)(planner, states, known, chunk.candidates, batch)

    def measure(
        self, chunk: DrawnChunk, agent: BoundAgent, beliefs: Belief, searches: stages.Searches, launch_count: int
    ) -> Measurement:
        """Measure the beliefs and the picks of the first `launch_count` launches."""
        run, batch, problem, known = self.transform, chunk.batch, agent.problem, agent.known
        budgets, model = frozenset(self.experiment.budgets), get_position_model(agent, beliefs)  # one static leaf
        is_plain = not (agent.observer.is_latent or problem.has_drawn_constants)
        decoder = Observer() if is_plain else agent.observer  # so that all plain estimators share their code
        errors = run(stages.measure_beliefs)(decoder, beliefs, batch, problem)
        index, executed = run(execution.execute_picks)(
            model, beliefs.mean, searches.traces, batch, problem, known, budgets, np.int32(launch_count)
        )
        claims = None
        if model and jax.tree.leaves(beliefs.samples)[0].shape[1] > 1:
            claims = run(execution.predict_claims)(
                model, beliefs.samples, searches.traces.nudges, index, batch.draws.keys.claim, known, len(budgets)
            )
        return Measurement(executed, claims, errors, searches.model_steps, model is not None, batch.launches.constants)

    def dispatch(self, chunk: DrawnChunk, agent: BoundAgent, launch_count: int) -> Measurement:
        """Start all stages, and return the device arrays that `summarise` needs."""
        return self.measure(chunk, agent, *self.decide(chunk, agent), launch_count)

    def summarise(self, agent: BoundAgent, fetched: Measurement, launch_count: int) -> SettingResult:
        """Turn the fetched result of `dispatch` into totals and outcomes."""
        task, sums, count = agent.problem.task, fetched.compute_sums(), launch_count
        _validate_nudge_norm(fetched.execution.max_nudge_norm, task)
        columns = {name: None if values is None else values[:count] for name, values in fetched.get_outcomes().items()}
        totals = {
            **{name: Sum(sums[name], count) for name in ("success", "real_miss")},
            **{name: Sum(-sums["real_miss"], count) for name in ("mean_return", "real_return")},
            "squared_return": Sum(sums["squared_miss"], count),
            "mean_steps": Sum(count * task.max_steps, count),
            "model_steps": Sum(count * float(fetched.model_steps) * np.array(self.experiment.budgets), count),
            **{
                name: Sum(sum_exactly(values[:count]), count)
                for name, values in fetched.errors.items()
                if values is not None
            },
        }
        if agent.model:
            totals["unimagined"] = Sum(fetched.execution.unimagined.cumsum(), count)
        if fetched.has_predictions:
            imagined = Sum(sums["imagined_miss"], sums["imagined_count"])
            totals |= {"claimed": Sum(sums["claimed"], count), "imagined_miss": imagined}
            totals["imagined_return"] = Sum(-imagined.total, imagined.count)
        columns["covered"] = np.zeros(count, bool) if columns["covered"] is None else columns["covered"]
        return SettingResult(totals, create_outcomes(count, columns))

    def measure_objective(self, chunk: DrawnChunk, agent: BoundAgent) -> Callable[[int], np.ndarray]:
        """Try only the best nudges, without the predictions and totals that `dispatch` would also compile."""
        world, task = agent.problem.world, agent.problem.task
        nudges = self.transform(stages.select_best_nudges)(self.decide(chunk, agent)[1])
        misses = self.transform(stages.execute_nudges)(chunk.batch.launches, nudges, world, task)

        def fetch(launch_count: int) -> np.ndarray:
            _validate_nudge_norm(np.linalg.norm(np.asarray(nudges)[:launch_count], axis=1).max(), task)
            return task.is_inside_goal(np.asarray(misses)[:launch_count])

        return fetch

    def trace(self, agent: BoundAgent) -> None:
        """Trace one decision."""
        evaluator = replace(self, transform=lambda stage: stage)
        jax.eval_shape(lambda indices: evaluator.decide(evaluator.draw_chunk(indices), agent), get_chunk_indices(0, 1))


def require_nudge_task(experiment: Any, alternative: str) -> NudgeEvaluator:
    """Return the experiment's evaluator, or raise an `InputError` that names the `alternative` for other tasks."""
    if not isinstance(evaluator := experiment.evaluator, NudgeEvaluator):
        raise InputError(
            f"experiment must have the nudge task. In a control task or an environment, use {alternative}."
        )
    return evaluator


def get_position_model(agent: BoundAgent, beliefs: Belief) -> WorldModel | None:
    """Return the agent's model if it predicts positions from these beliefs, which have a first axis of launches."""
    model, state = agent.model, jax.tree.map(lambda values: np.empty(values.shape[1:]), beliefs.mean)
    has_positions = model and (
        model.has.has_ending or model.has.decode_position or model.is_physical(state, agent.known)
    )
    return model if has_positions else None


def _validate_nudge_norm(norm: Any, task: Any) -> None:
    if not np.isfinite(norm):
        raise InputError(NONFINITE_ACTION)
    if not execution.is_within_action_limit(norm, task):
        returned = f"a nudge of norm {norm:.3g}, above max_nudge={task.max_nudge:g}. Apply search.clip"
        raise create_contract_error("planner", returned)
