"""Checks on trials that a user supplies: shapes, finite values and the mask of valid steps."""

from typing import Any

import numpy as np

from courtyard._internal.validation import MAX_TRIALS, validate_integer
from courtyard.environment.task import AnyTask, Task
from courtyard.errors import InputError
from courtyard.training.motion_checks import validate_motion
from courtyard.training.trials import Trials

MAX_TRIAL_STEPS = 20_000_000


def validate_trial_count(count: Any, task: AnyTask, max_trial_steps: int = MAX_TRIAL_STEPS, name: str = "count") -> int:
    """Return `count` if that many trials of `task` have at most `max_trial_steps` steps."""
    return validate_integer(name, count, 1, min(MAX_TRIALS, max_trial_steps // (task.max_steps + 1)))


def validate_trials(trials: Trials, task: AnyTask, source: str = "the trials") -> Trials:
    """Return `trials` in float32, with `sigma` if there are readings. `source` names them in errors."""
    required = "nudges" if isinstance(task, Task) else "actions"
    if getattr(trials, required) is None or (trials.states is None and trials.readings is None):
        present = ", ".join(name for name, values in trials._asdict().items() if values is not None) or "none of these"
        raise InputError(f"{source} must hold {required}, and states or readings. It holds: {present}.")
    count = (*np.shape(getattr(trials, required)), 0)[0]
    count = validate_trial_count(count, task, name=f"the number of {required} in {source}")
    if np.ndim(trials.sigma) == 0 and trials.sigma is not None:
        trials = trials._replace(sigma=np.full(count, trials.sigma))
    steps = task.max_steps
    shapes = (count, 2), (count, steps + 1, 4), (count, steps + 1, 2), (count,), (count, steps, 2), (count, steps)
    trials = Trials(*(_validate_array(*item, source) for item in zip(Trials._fields, trials, shapes, strict=True)))
    if trials.valid is not None and not trials.valid[:, 0].any():
        raise InputError(f"valid in {source} is false at every trial's first step. It must be true while a trial runs.")
    if trials.states is None and np.isnan(trials.readings).all():
        raise InputError(f"readings in {source} is NaN everywhere, so there is nothing to learn from.")
    sigma = validate_motion(fill_actions(trials.first(1000), task), task, source)
    is_estimated = trials.sigma is None and trials.readings is not None
    return trials._replace(sigma=np.full(count, sigma, np.float32)) if is_estimated else trials


def fill_actions(trials: Trials, task: AnyTask) -> Trials:
    """Return `trials` with `actions` and `valid`, which the nudge task's trials leave implicit."""
    shape = trials.trial_count, task.max_steps
    if isinstance(task, Task):
        actions = np.zeros((*shape, 2), np.float32)
        actions[:, task.nudge_step] = trials.nudges
        trials = trials._replace(actions=actions)
    return trials._replace(valid=np.ones(shape, bool) if trials.valid is None else trials.valid)


def _validate_array(name: str, values: Any, shape: tuple[int, ...], source: str) -> np.ndarray | None:
    if values is None:
        return None
    values = np.asarray(values)
    if values.shape != shape or values.dtype.kind not in "fiub":
        raise InputError(
            f"{name} in {source} must be numbers of shape {shape}, not {values.dtype} of shape {values.shape}. A trial "
            "has nudge_step + coast_steps + 2 states, or max_steps + 1 in a control task."
        )
    invalid = np.isinf(values) if name == "readings" else ~np.isfinite(values) | ((name == "sigma") & (values < 0))
    if invalid.any():
        raise InputError(f"{name} in {source} holds {values[invalid][0]} at index {np.argwhere(invalid)[0].tolist()}.")
    return values.astype(bool if name == "valid" else np.float32)
