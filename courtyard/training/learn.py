"""Fit a learner, showing it only what it may know."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.backend import get_tuning, require_concrete
from courtyard._internal.validation import MAX_SEED, validate_integer, validate_sigma
from courtyard.ball.task import AnyTask, ControlTask, Task
from courtyard.ball.world import World, validate_world
from courtyard.errors import InputError
from courtyard.protocols import Known
from courtyard.training.learner import Learner, Params, Report, ignore_report
from courtyard.training.serialization import is_plain
from courtyard.training.trained import TemplateInputs, Trained, withhold_constants
from courtyard.training.trial_checks import fill_actions, validate_trial_count, validate_trials
from courtyard.training.trials import Trials

DEFAULT_SIGMA = 0.1


def learn(
    learner: Learner,
    trials: Trials,
    assumed: World | None = None,
    task: AnyTask | None = None,
    sigma: float | None = None,
    seed: int = 0,
    report: Report = ignore_report,
) -> Trained:
    """Fit a model or an estimator.

    Args:
        learner: What to fit.
        trials: From `collect_trials` or `load_trials`. The learner sees only the arrays that it `needs`.
        assumed: The assumed world, by default `World()`. Its friction, restitution and wind are withheld.
        task: The trials' task, by default `Task()`.
        sigma: The readings' standard deviation in metres, by default the trials' own.
        seed: The seed of the key that `fit` gets.
        report: Called with the newest losses and the share of the training done.

    Returns:
        A component for the agent's `model` or `estimator`.
    """
    require_concrete((trials, assumed, task, sigma))
    task, name = task or Task(), type(learner).__name__
    for needed in learner.needs:
        if getattr(trials, needed) is None:
            raise InputError(f"{name} learns from {needed}, which these trials lack.")
    hidden = {field: None for field in ("states", "readings") if field not in learner.needs}
    trials = validate_trials(trials._replace(**hidden) if learner.needs else trials, task)
    validate_learner(learner, trials.trial_count, task)
    if sigma is None:
        sigma = DEFAULT_SIGMA if trials.sigma is None else float(str(trials.sigma.max()))  # float32's shortest decimal
    known = Known(withhold_constants(validate_world(assumed or World(), "assumed")), task, validate_sigma(sigma))
    shown = fill_actions(trials, task)._replace(sigma=None, **hidden)
    key = jax.random.key(np.uint32(validate_integer("seed", seed, 0, MAX_SEED)))
    params = run_fit(learner, jax.device_put(shown), known, key, report)
    example = {field: values for field, values in shown._asdict().items() if values is not None}
    return Trained(
        params, learner, getattr(task, "horizon", 0), None if is_plain(params) else TemplateInputs(example, known)
    )


def validate_learner(learner: Learner, trial_count: int, task: AnyTask) -> None:
    """Check, before any training, that a learner can be fitted and then used.

    Args:
        learner: The learner.
        trial_count: The number of trials that it will get.
        task: The task.

    Raises:
        InputError: If it has no role in this task, or cannot hold that many trials in memory.
    """
    name = type(learner).__name__
    roles = ["step", "sample_next", "get_belief", *(() if isinstance(task, ControlTask) else ("ending", "estimate"))]
    if not any(hasattr(learner, role) for role in roles):
        raise InputError(f"In this task, {name} must define one of these methods: {', '.join(roles)}.")
    if unknown := set(learner.needs) - {"states", "readings"}:
        raise InputError(f'{name}.needs may list "states" and "readings", not {sorted(unknown)}.')
    validate_trial_count(trial_count, task, learner.max_trial_steps, "trial_count")


def run_fit(learner: Any, *arguments: Any) -> Params:
    """Return the checked result of `learner.fit(*arguments)`, for a `Learner` or a `PolicyLearner`."""
    name, attributes = type(learner).__name__, dict(vars(learner))
    with jax.default_matmul_precision(get_tuning().precision):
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
