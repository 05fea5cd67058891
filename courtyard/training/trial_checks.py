"""Checks on trials that a user supplies: shapes, finite values and the mask of valid steps."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.trees import Layout
from courtyard._internal.validation import MAX_TRIALS, validate_integer
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.trials import Trials

MAX_TRIAL_STEPS = 20_000_000
NUMBERS_PER_TRIAL_STEP = 7  # a step with more numbers in its state and its reading counts as several
CHECKED_TRIAL_COUNT = 1000


def validate_trial_count(
    count: Any, known: Problem, max_trial_steps: int = MAX_TRIAL_STEPS, name: str = "count"
) -> int:
    """Return `count` if that many trials have at most `max_trial_steps` steps."""
    width = -(-(known.state_layout.size + known.reading_layout.size) // NUMBERS_PER_TRIAL_STEP)
    return validate_integer(name, count, 1, min(MAX_TRIALS, max_trial_steps // (width * (known.max_steps + 1))))


def describe_trials(known: Problem, count: int) -> Trials:
    """Return the shape and the dtype of every array of `count` trials."""

    def create_zeros() -> Trials:
        steps, action_shape = (count, known.max_steps), known.action_space.shape
        states, readings = (
            each.create_zeros(count, steps[1] + 1) for each in (known.state_layout, known.reading_layout)
        )
        flags = jnp.zeros(steps, bool)
        arrays = jnp.zeros(count), jnp.zeros(steps + action_shape), flags, jnp.zeros(steps), flags, flags
        return Trials(jnp.zeros((count, *action_shape)), states, known.encode_readings(readings), *arrays)

    return jax.eval_shape(create_zeros)


def validate_trials(trials: Trials, known: Problem, source: str = "the trials") -> Trials:
    """Return `trials` in float32, with `sigma` if it can be estimated. `source` names them in errors."""
    required = "nudges" if known.schedule.is_one_shot else "actions"
    if getattr(trials, required) is None or (trials.states is None and trials.readings is None):
        present = ", ".join(name for name, values in trials._asdict().items() if values is not None) or "none of these"
        raise InputError(f"{source} must hold {required}, and states or readings. It holds: {present}.")
    count = (*np.shape(getattr(trials, required)), 0)[0]
    count = validate_trial_count(count, known, name=f"the number of {required} in {source}")
    if trials.sigma is not None and np.ndim(trials.sigma) == 0:
        trials = trials._replace(sigma=np.full(count, trials.sigma))
    fields = zip(Trials._fields, trials, describe_trials(known, count), strict=True)
    trials = Trials(
        *(None if values is None else _validate_field(name, values, shapes, source) for name, values, shapes in fields)
    )
    if trials.valid is not None and not trials.valid[:, 0].any():
        raise InputError(f"valid in {source} is false at every trial's first step. It must be true while a trial runs.")
    if trials.states is None and all(np.isnan(leaf).all() for leaf in jax.tree.leaves(trials.readings)):
        raise InputError(f"readings in {source} is NaN everywhere, so there is nothing to learn from.")
    sigma = known.check_trials(fill_actions(trials.first(CHECKED_TRIAL_COUNT), known), source)
    is_estimated = trials.sigma is None and sigma is not None
    return trials._replace(sigma=np.full(count, sigma, np.float32)) if is_estimated else trials


def fill_actions(trials: Trials, known: Problem) -> Trials:
    """Return `trials` with `actions` and `valid`, which the nudge task's trials leave implicit."""
    shape = trials.trial_count, known.max_steps
    if known.schedule.is_one_shot:
        actions = np.zeros(shape + known.action_space.shape, np.float32)
        actions[:, known.schedule.first_step] = trials.nudges
        trials = trials._replace(actions=actions)
    return trials._replace(valid=np.ones(shape, bool) if trials.valid is None else trials.valid)


def format_array_name(field: str, path: Any) -> str:
    """Return the name of one array of a field of `Trials`, as in `readings.angle`."""
    return f"{field}.{jax.tree_util.keystr(path, simple=True, separator='.')}" if path else field


def _validate_field(field: str, values: Any, expected: Any, source: str) -> Any:
    def validate_array(path: Any, shape: jax.ShapeDtypeStruct, values: Any) -> np.ndarray:
        name, values = format_array_name(field, path), np.asarray(values)
        if values.shape != shape.shape or values.dtype.kind not in "fiub":
            raise InputError(
                f"{name} in {source} must be numbers of shape {shape.shape}, not {values.dtype} of shape "
                f"{values.shape}. A trial has max_steps + 1 states, or nudge_step + coast_steps + 2 in the nudge task."
            )
        invalid = (
            np.isinf(values) if field == "readings" else ~np.isfinite(values) | ((field == "sigma") & (values < 0))
        )
        if invalid.any():
            index = np.argwhere(invalid)[0].tolist()
            raise InputError(f"{name} in {source} holds {values[invalid][0]} at index {index}.")
        return values.astype(np.float32 if shape.dtype.kind == "f" else shape.dtype)

    try:
        jax.tree.map(lambda *_: None, expected, values)
    except ValueError, TypeError:
        raise InputError(f"{field} in {source} must be a pytree of {Layout.from_tree(expected)}.") from None
    return jax.tree.map_with_path(validate_array, expected, values)
