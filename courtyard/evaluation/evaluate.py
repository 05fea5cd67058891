"""The streaming loop of every task: all settings face the same launches, a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np

from courtyard._internal.backend import require_concrete
from courtyard._internal.validation import validate_sigma
from courtyard.agent import Agent
from courtyard.decision.episode import run_episode
from courtyard.ball.environment import Environment
from courtyard.experiment import Experiment
from courtyard.ball.task import ControlTask
from courtyard.evaluation.accumulator import Accumulator, Curve
from courtyard.evaluation.chunking import get_chunk_indices, get_chunk_size
from courtyard.evaluation.closed_loop import ChunkOfEpisodes
from courtyard.ball.nudge.evaluator import DrawnChunk
from courtyard.evaluation.streaming import map_chunks, map_from_both_ends


class Setting(NamedTuple):
    """An agent with a sensor.

    Attributes:
        agent: The agent.
        sigma: The sensor's standard deviation in metres.
    """

    agent: Agent
    sigma: float


class Chunk(NamedTuple):
    """The results of consecutive launches.

    Attributes:
        accumulator: Their totals.
        outcomes: As in `Result`, by setting and launch.
    """

    accumulator: Accumulator
    outcomes: np.ndarray


class Result(NamedTuple):
    """The result of `evaluate`.

    Attributes:
        curve: The means at each budget.
        outcomes: A structured array with one row per launch, at the largest budget. In the nudge task its fields are
            `nudge_x`, `nudge_y`, `claimed`, `imagined_miss`, `real_miss`, `success`, `covered`, `position_error` and
            `velocity_error`. In a control task they are `success`, `steps`, `final_miss`, and the episode's means
            `imagined_miss`, `real_miss`, `coverage`, `position_error` and `velocity_error`.
    """

    curve: Curve
    outcomes: np.ndarray


def evaluate(agent: Agent, experiment: Experiment, sigma: float = 0.1) -> Result:
    """Measure one agent, in any task. Memory grows with the launches only for their outcomes.

    Args:
        agent: The agent.
        experiment: The world, task, launches and budgets.
        sigma: The sensor's standard deviation in metres.

    Raises:
        InputError: If a component breaks its contract or does not suit the task, or if an argument is traced.
    """
    chunks = evaluate_chunks([Setting(agent, sigma)], experiment)
    accumulator, first_outcomes = next(chunks)
    outcomes = np.empty(experiment.launches, first_outcomes.dtype)
    rows = outcomes.view(f"V{outcomes.itemsize}")  # NumPy copies raw rows several times faster than structured ones
    rows[: accumulator.launches] = first_outcomes[0].view(rows.dtype)
    for chunk in chunks:
        rows[accumulator.launches :][: chunk.accumulator.launches] = chunk.outcomes[0].view(rows.dtype)
        accumulator = accumulator.merge(chunk.accumulator)
    return Result(accumulator.get_curve(0, experiment.budgets), outcomes)


def evaluate_chunks(settings: Sequence[Setting], experiment: Experiment, start: int = 0) -> Iterator[Chunk]:
    """Measure several settings on the same launches, and yield the results in order. Each chunk is one fetch.

    Args:
        settings: The agents and their sensors.
        experiment: The world, task, launches and budgets.
        start: The number of the first launch.
    """
    settings = validate_settings(settings, experiment)
    chunk_size = get_chunk_size((agent for agent, _ in settings), experiment)
    create_chunk = ChunkOfEpisodes if isinstance(experiment.task, ControlTask) else DrawnChunk
    map_settings = map_from_both_ends if experiment.launches - start <= chunk_size else map

    def evaluate_chunk(first: int) -> Chunk:
        chunk, count = (
            create_chunk(experiment, get_chunk_indices(first, chunk_size)),
            min(chunk_size, experiment.launches - first),
        )
        fetched = jax.device_get(
            list(map_settings(lambda setting: chunk.dispatch(setting.agent, setting.sigma, count), settings))
        )
        results = [chunk.summarise(agent, arrays, count) for (agent, _), arrays in zip(settings, fetched, strict=True)]
        outcomes = np.stack([result.outcomes for result in results]) if results[1:] else results[0].outcomes[None]
        return Chunk(Accumulator.from_results(results), outcomes)

    return map_chunks(evaluate_chunk, range(start, experiment.launches, chunk_size))


def validate_settings(settings: Sequence[Setting], experiment: Experiment) -> list[Setting]:
    """Return `settings` with each σ as a float, if all of them can be evaluated."""
    require_concrete((list(settings), experiment))
    for agent, _ in settings:
        agent.validate_support(experiment.world, experiment.task)
    return [Setting(agent, validate_sigma(sigma)) for agent, sigma in settings]


def validate_agent(agent: Agent, experiment: Experiment, trace: bool = True) -> None:
    """Check that an agent can be evaluated, without compiling anything.

    Args:
        agent: The agent.
        experiment: The world, task and budgets.
        trace: Whether to trace its components too, which checks the shapes that they return.

    Raises:
        InputError: If it cannot.
    """
    agent.validate_support(experiment.world, experiment.task)
    get_chunk_size([agent], experiment)

    def decide(indices: jax.Array) -> None:
        if isinstance(experiment.task, ControlTask):
            environment, k = Environment(experiment.world, experiment.task), experiment.budgets[-1]
            run_episode(agent, environment, experiment.draws, indices[0], k, k, lambda decision: None)
        else:
            DrawnChunk(experiment, indices, transform=lambda stage: stage).decide(agent, 0.1)

    if trace:
        eqx.filter_eval_shape(decide, get_chunk_indices(0, 1))
