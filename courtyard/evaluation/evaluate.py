"""The streaming loop of every task: all settings face the same launches, a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from courtyard._internal.backend import require_concrete
from courtyard._internal.validation import validate_sigma
from courtyard.agent import Agent, BoundAgent
from courtyard.evaluation.accumulator import Accumulator, Curve
from courtyard.evaluation.evaluator import get_chunk_indices
from courtyard.evaluation.experiment import BaseExperiment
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
            `velocity_error`. Elsewhere they are `success` if it is defined, `steps`, `return`, and the episode's means
            `imagined_return`, `real_return` and `coverage`. A control task adds `final_miss`, `imagined_miss`,
            `real_miss`, `position_error` and `velocity_error`.
    """

    curve: Curve
    outcomes: np.ndarray


def evaluate(agent: Agent, experiment: BaseExperiment, sigma: float = 0.1) -> Result:
    """Measure one agent, in any environment. Memory grows with the launches only for their outcomes.

    Args:
        agent: The agent.
        experiment: The environment, launches and budgets.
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


def evaluate_chunks(settings: Sequence[Setting], experiment: BaseExperiment, start: int = 0) -> Iterator[Chunk]:
    """Measure several settings on the same launches, and yield the results in order. Each chunk is one fetch.

    Args:
        settings: The agents and their sensors.
        experiment: The environment, launches and budgets.
        start: The number of the first launch.
    """
    evaluator, agents = experiment.evaluator, bind_settings(settings, experiment)
    chunk_size, workers = evaluator.get_chunk_size(agents), evaluator.count_workers(agents)
    map_agents = map_from_both_ends if workers > 1 and experiment.launches - start <= chunk_size else map

    def evaluate_chunk(first: int) -> Chunk:
        chunk = evaluator.draw_chunk(get_chunk_indices(first, chunk_size))
        count = min(chunk_size, experiment.launches - first)
        fetched = jax.device_get(list(map_agents(lambda agent: evaluator.dispatch(chunk, agent, count), agents)))
        results = [evaluator.summarise(agent, arrays, count) for agent, arrays in zip(agents, fetched, strict=True)]
        outcomes = np.stack([result.outcomes for result in results]) if results[1:] else results[0].outcomes[None]
        return Chunk(Accumulator.from_results(results, len(experiment.budgets)), outcomes)

    return map_chunks(evaluate_chunk, range(start, experiment.launches, chunk_size), workers)


def bind_settings(settings: Sequence[Setting], experiment: BaseExperiment) -> list[BoundAgent]:
    """Return each setting's agent in the experiment's problem, if all of them can be evaluated."""
    require_concrete((list(settings), experiment))
    return [agent.bind(experiment.create_problem(validate_sigma(sigma))) for agent, sigma in settings]


def validate_agent(agent: Agent, experiment: BaseExperiment, trace: bool = True) -> None:
    """Check that an agent can be evaluated, without compiling anything.

    Args:
        agent: The agent.
        experiment: The environment and the budgets.
        trace: Whether to trace its components too, which checks the shapes that they return.

    Raises:
        InputError: If it cannot.
    """
    bound = agent.bind(experiment.create_problem())
    experiment.evaluator.get_chunk_size([bound])
    if trace:
        experiment.evaluator.trace(bound)
