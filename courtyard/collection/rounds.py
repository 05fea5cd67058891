"""Training in rounds: act with the current model, add the episodes, and refit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from courtyard._internal.trees import get_rows
from courtyard._internal.validation import validate_integer, validate_sigma
from courtyard.agent import Agent
from courtyard.collection.collect import collect_trials
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.training.learn import fit_learner, validate_learner
from courtyard.training.learner import Learner, Report, ignore_report
from courtyard.training.trained import Trained
from courtyard.training.trials import Trials


class Round(NamedTuple):
    """The state of training after one round.

    Attributes:
        index: The round's number, from 0.
        trials: All trials so far.
        model: The model fitted to them.
    """

    index: int  # type: ignore[assignment]
    trials: Trials
    model: Trained


def learn_in_rounds(
    learner: Learner,
    agent: Agent,
    experiment: BaseExperiment,
    trial_count: int,
    round_count: int,
    sigma: float = 0.1,
    seed: int = 0,
    report: Report = ignore_report,
    resume: Round | None = None,
    max_nudge: float | None = None,
) -> Iterator[Round]:
    """Alternate between collecting trials and fitting a model. Every round has the same shapes, so it compiles nothing.

    With several decisions, random actions persist for a few steps. In a control task, every second round is random
    for as long as the agent fails.

    Args:
        learner: The model to fit, anew in each round.
        agent: Who acts from the second round on, with the latest model in place of its own. The first acts at random.
        experiment: Supplies the real environment and the agent's budget.
        trial_count: The number of trials over all rounds, which get equal shares.
        round_count: The number of rounds. With fewer trials than rounds, each trial is a round.
        sigma: The sensor's standard deviation in metres.
        seed: The training seed.
        report: Called with the newest losses and the share of all rounds done.
        resume: The last finished round, to continue after.
        max_nudge: The largest norm of the first round's random actions, by default the task's.

    Yields:
        Each round as it ends.
    """
    problem, last = experiment.create_problem(validate_sigma(sigma)), resume
    known = problem if agent.assumed is None else problem.assume(agent.assumed)
    validate_learner(learner, trial_count, known)
    round_count = min(validate_integer("round_count", round_count, 1, 1000), trial_count)
    batch_size = -(-trial_count // round_count)
    for index in range(0 if resume is None else resume.index + 1, round_count):
        start, end = (-(-trial_count * boundary // round_count) for boundary in (index, index + 1))
        actor = None
        if last and (index % 2 or not problem.needs_exploration(get_rows(last.trials, slice(-batch_size, None)))):
            actor = replace(agent, model=last.model)
        options: Any = {"agent": actor, "start": start, "persistent": round_count > 1}
        trials = collect_trials(batch_size, experiment, sigma, max_nudge, seed, **options).first(end - start)
        if last is not None:
            trials = jax.tree.map(lambda *pieces: np.concatenate(pieces), last.trials, trials)

        def report_round(losses: Any, progress: float, index: int = index) -> None:
            report(losses, (index + progress) / round_count)

        last = Round(index, trials, fit_learner(learner, _pad_trials(trials, trial_count), known, seed, report_round))
        yield last


def _pad_trials(trials: Trials, count: int) -> Trials:
    """Repeat the trials up to `count`, and mark the copies as not valid. A learner may ignore the mask."""
    padded = get_rows(trials, np.arange(count) % trials.trial_count)
    return padded._replace(valid=padded.valid & (np.arange(count) < trials.trial_count)[:, None])
