"""Training in rounds: act with the current model, add the episodes, and refit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from courtyard._internal.validation import validate_integer
from courtyard.agent import Agent
from courtyard.collection.collect import collect_trials
from courtyard.experiment import Experiment
from courtyard.ball.task import ControlTask
from courtyard.policies.exploration import PersistentRandomActions
from courtyard.training.learn import learn, validate_learner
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
    experiment: Experiment,
    trial_count: int,
    round_count: int,
    sigma: float = 0.1,
    seed: int = 0,
    report: Report = ignore_report,
    resume: Round | None = None,
    max_nudge: float | None = None,
) -> Iterator[Round]:
    """Alternate between collecting trials and fitting a model. Every round has the same shapes, so it compiles nothing.

    In a control task, random actions persist for a few steps, and every second round is random for as long as the
    agent fails. A model that wrongly rules a route out would otherwise never be shown that it is open.

    Args:
        learner: The model to fit, anew in each round.
        agent: Who acts from the second round on, with the latest model in place of its own. The first acts at random.
        experiment: Supplies the real world, the task and the agent's budget.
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
    task, last = experiment.task, resume
    validate_learner(learner, trial_count, task)
    round_count = min(validate_integer("round_count", round_count, 1, 1000), trial_count)
    batch_size = -(-trial_count // round_count)
    explorer = None
    if isinstance(task, ControlTask) and round_count > 1:
        policy = PersistentRandomActions(task.max_action if max_nudge is None else max_nudge)
        explorer = Agent(policy, None, policy)
    for index in range(0 if resume is None else resume.index + 1, round_count):
        start, end = (-(-trial_count * boundary // round_count) for boundary in (index, index + 1))
        actor = explorer if last is None or _needs_exploration(last, batch_size) else replace(agent, model=last.model)
        trials = collect_trials(batch_size, experiment, sigma, max_nudge, seed, agent=actor, start=start).first(
            end - start
        )
        if last is not None:
            trials = jax.tree.map(lambda *pieces: np.concatenate(pieces), last.trials, trials)

        def report_round(losses: Any, progress: float, index: int = index) -> None:
            report(losses, (index + progress) / round_count)

        padded = _pad_trials(trials, trial_count, task.max_steps)
        last = Round(
            index, trials, learn(learner, padded, agent.assumed or experiment.world, task, sigma, seed, report_round)
        )
        yield last


def _needs_exploration(last: Round, batch_size: int) -> bool:
    """Return whether `last` is an odd round of a control task in which every episode ran out of steps."""
    return last.index % 2 == 1 and last.trials.nudges is None and bool(last.trials.valid[-batch_size:].all())


def _pad_trials(trials: Trials, count: int, step_count: int) -> Trials:
    """Repeat the trials up to `count`, and mark the copies as not valid. A learner may ignore the mask."""
    valid = np.zeros((count, step_count), bool)
    valid[: trials.trial_count] = True if trials.valid is None else trials.valid
    return jax.tree.map(lambda values: np.resize(values, (count, *values.shape[1:])), trials)._replace(valid=valid)
