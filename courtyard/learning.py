"""Learning from given trials, with the courtyard's task as the default."""

from pathlib import Path
from typing import Any

from courtyard._internal.backend import require_concrete
from courtyard._internal.validation import validate_sigma
from courtyard.ball.task import AnyTask, Task
from courtyard.ball.world import World
from courtyard.experiment import Experiment
from courtyard.training.learn import DEFAULT_SIGMA, fit_learner, select_needed_arrays, validate_learner
from courtyard.training.learner import Learner, Report, ignore_report
from courtyard.training.trained import Trained
from courtyard.training.trial_checks import validate_trials
from courtyard.training.trial_files import read_trials
from courtyard.training.trials import Trials


def learn(
    learner: Learner,
    trials: Trials,
    assumed: Any = None,
    task: AnyTask | Experiment | None = None,
    sigma: float | None = None,
    seed: int = 0,
    report: Report = ignore_report,
) -> Trained:
    """Fit a model or an estimator.

    Args:
        learner: What to fit.
        trials: From `collect_trials` or `load_trials`. The learner sees only the arrays that it `needs`.
        assumed: The assumed `World`, by default `World()`, or the environment. Its constants are withheld.
        task: The trials' task, by default `Task()`. An `Experiment` also supplies its world, sensor or environment.
        sigma: The readings' standard deviation in metres, by default the trials' own.
        seed: The seed of the key that `fit` gets.
        report: Called with the newest losses and the share of the training done.

    Returns:
        A component for the agent's `model` or `estimator`.
    """
    require_concrete((trials, assumed, task, sigma))
    experiment = _to_experiment(task, assumed)
    validate_learner(learner, 1, problem := experiment.create_problem())
    trials = validate_trials(select_needed_arrays(learner, trials), problem)
    if sigma is None:
        sigma = DEFAULT_SIGMA if trials.sigma is None else float(str(trials.sigma.max()))  # float32's shortest decimal
    known = experiment.create_problem(validate_sigma(sigma))
    return fit_learner(learner, trials, known if assumed is None else known.assume(assumed), seed, report)


def load_trials(path: Path | str, task: AnyTask | Experiment) -> Trials:
    """Read and check trials. If the file has readings of the position but no `sigma`, it is estimated from them.

    Args:
        path: An `.npz` file whose arrays are named as the fields of `Trials`. Other arrays are ignored.
        task: The task that the trials must fit, or an `Experiment` with their sensor or environment.
    """
    problem = _to_experiment(task).create_problem()
    return validate_trials(read_trials(path, problem), problem, str(path))


def _to_experiment(task: AnyTask | Experiment | None, assumed: Any = None) -> Experiment:
    if isinstance(task, Experiment):
        return task
    return Experiment(task=task or Task(), environment=None if isinstance(assumed, World | None) else assumed)
