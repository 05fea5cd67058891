"""Fit a learner, showing it only what it may know."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.backend import apply_precision
from courtyard._internal.validation import MAX_SEED, validate_integer
from courtyard.decision.roles import is_filter, validate_members
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.learner import Learner, Params, Report
from courtyard.training.serialization import is_plain
from courtyard.training.trained import TemplateInputs, Trained, get_horizon
from courtyard.training.trial_checks import fill_actions, validate_trial_count
from courtyard.training.trials import Trials

DEFAULT_SIGMA = 0.1
OPTIONAL_ARRAYS = ("states", "readings", "rewards")
_ONE_STEP_ROLES = ("step", "sample_next", "sample_transition")


def fit_learner(learner: Learner, trials: Trials, known: Problem, seed: int, report: Report) -> Trained:
    """Fit `learner` to checked `trials`, in the assumed problem `known`."""
    validate_learner(learner, trials.trial_count, known)
    known, shown = known.withhold_constants(), fill_actions(select_needed_arrays(learner, trials), known)
    hidden = dict.fromkeys(name for name in (*OPTIONAL_ARRAYS, "sigma") if name not in learner.needs)
    shown, key = shown._replace(**hidden), jax.random.key(np.uint32(validate_integer("seed", seed, 0, MAX_SEED)))
    params = run_fit(learner, jax.device_put(shown), known, key, report)
    if learner.ensemble_size and any(hasattr(learner, role) for role in _ONE_STEP_ROLES):
        validate_members(params, learner.ensemble_size, type(learner).__name__)
    example = {field: values for field, values in shown._asdict().items() if values is not None}
    return Trained(params, learner, get_horizon(known), None if is_plain(params) else TemplateInputs(example, known))


def select_needed_arrays(learner: Learner, trials: Trials) -> Trials:
    """Return `trials` without the states or the readings, if `learner` needs only the other."""
    for name in learner.needs:
        if getattr(trials, name) is None:
            raise InputError(f"{type(learner).__name__} learns from {name}, which these trials lack.")
    unneeded = [name for name in ("states", "readings") if name not in learner.needs]
    return trials._replace(**dict.fromkeys(unneeded)) if len(unneeded) == 1 else trials


def validate_learner(learner: Learner, trial_count: int, known: Problem) -> None:
    """Raise `InputError`, before any training, unless `learner` can be fitted to that many trials and then used."""
    name = type(learner).__name__
    if not isinstance(learner.needs, tuple | list) or set(learner.needs) - set(OPTIONAL_ARRAYS):
        raise InputError(
            f"{name}.needs must be a tuple of {', '.join(map(repr, OPTIONAL_ARRAYS))}, got {learner.needs!r}."
        )
    learner.validate_support(known.withhold_constants())
    roles = [*_ONE_STEP_ROLES, "get_belief", *(("ending", "estimate") if known.schedule.is_one_shot else ())]
    if not any(hasattr(learner, role) for role in roles):
        raise InputError(f"In this task, {name} must define one of these methods: {', '.join(roles)}.")
    if learner.ensemble_size and is_filter(learner) and not learner.members_share_states:
        raise InputError(
            f"{name} has ensemble_size and a filter, but each member would have latent states of its own. Remove "
            "ensemble_size, or set members_share_states = True: the filter then gets all members, and sample_next one."
        )
    validate_trial_count(trial_count, known, learner.max_trial_steps, "trial_count")


def run_fit(learner: Any, *arguments: Any) -> Params:
    """Return the checked result of `learner.fit(*arguments)`, for a `Learner` or a `PolicyLearner`."""
    name, attributes = type(learner).__name__, dict(vars(learner))
    with apply_precision():
        params = validate_params(learner.fit(*arguments), f"{name}.fit")
    for attribute, value in vars(learner).items():
        if value is not attributes.get(attribute):  # it would be shared between models, and never saved
            raise InputError(f"{name}.fit set self.{attribute}. Return all that it learns among the parameters.")
    return params


def validate_params(params: Params, source: str) -> Params:
    """Return `params` with JAX arrays, if they are finite. `source` names the method that returned them."""

    def convert(leaf: Any) -> Any:
        return jnp.asarray(leaf) if eqx.is_array(leaf) or (convert_scalars and eqx.is_array_like(leaf)) else leaf

    convert_scalars = is_plain(params)
    params = jax.tree.map(convert, params)
    if not any(map(eqx.is_array, leaves := jax.tree.leaves(params))) and leaves:
        raise InputError(f"{source} must return a pytree with arrays, not {type(params).__name__}.")
    if not all(np.isfinite(np.asarray(leaf)).all() for leaf in leaves if eqx.is_inexact_array(leaf)):
        raise InputError(f"{source} returned parameters that are not finite: its training diverged.")
    return params
