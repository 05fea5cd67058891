"""Which roles a component has. This is the only place where an agent's components are inspected."""

import inspect
from typing import Any

import equinox as eqx
import jax
lazy import chex

from courtyard.decision.controller import PolicyController, RecurrentController, Scorer
from courtyard.decision.observer import HistoryObserver, Observer, PrivilegedObserver
from courtyard.decision.world_model import Capabilities, WorldModel
from courtyard.errors import ArgumentError, InputError
from courtyard.protocols import Privileged, Problem

_MODEL_METHODS = Capabilities._fields[: Capabilities._fields.index("has_ending")]


def is_filter(component: Any) -> bool:
    """Return whether `component` follows the `Filter` protocol."""
    return hasattr(component, "get_belief")


def can_filter(model: Any) -> bool:
    """Return whether `model` has a filter, and does not declare that its states are the environment's."""
    return is_filter(model) and getattr(model, "is_latent", True)


def is_learner(component: Any) -> bool:
    """Return whether `component` is a `Learner` or a `PolicyLearner`, which must be trained before use."""
    return hasattr(component, "build_template")


def resolve_estimator(component: Any, has_free_layout: bool = False) -> Observer:
    """Return the observer that drives an estimator."""
    if isinstance(component, Privileged):
        return PrivilegedObserver(component)
    options = _is_latent(component), hasattr(component, "decode_position"), has_free_layout
    width = getattr(component, "width", 0)
    if is_filter(component):
        return Observer(component, *options, width)
    if hasattr(component, "estimate"):
        return HistoryObserver(jax.tree_util.Partial(_call_estimate, component), *options, width)
    if not _accepts_arguments(component, 3):
        raise ArgumentError("estimator", component, "a function of (readings, known, key), or a Filter")
    return HistoryObserver(component, *options, width)


def resolve_model(component: Any) -> WorldModel:
    """Return a model with its capabilities."""
    methods: dict[str, Any] = {method: hasattr(component, method) for method in _MODEL_METHODS}
    capabilities = Capabilities(
        **methods,
        has_ending=getattr(component, "has_ending", _accepts_arguments(component, 4)),
        follows_impulse=getattr(component, "follows_impulse", False),
        is_latent=_is_latent(component),
        ensemble_size=getattr(component, "ensemble_size", None),
        sample_count=getattr(component, "sample_count", 1),
        width=getattr(component, "width", 1),
    )
    model = WorldModel(component, capabilities)
    if not (model.is_one_step or capabilities.has_ending):
        if hasattr(component, "select_action") or hasattr(component, "init_carry"):
            raise InputError("The agent's model is a policy. Pass it as the planner.")
        raise ArgumentError("model", component, "a function of (state, nudge, known, key), or have sample_next")
    if model.is_one_step and capabilities.ensemble_size:
        validate_members(component, capabilities.ensemble_size, type(component).__name__)
    return model


def resolve_policy(component: Any) -> PolicyController | None:
    """Return the controller of a policy, or None for a `Planner`."""
    if hasattr(component, "init_carry"):
        return RecurrentController(component)
    if hasattr(component, "select_action"):
        return PolicyController(component)
    if not _accepts_arguments(component, 1):
        raise ArgumentError("planner", component, "a function of (search), or a policy with select_action")
    return None


def resolve_score(component: Any) -> Scorer:
    """Return a score with its capabilities."""
    roles = hasattr(component, "compute_cost"), _accepts_arguments(component, 2)
    if not any(roles):
        raise ArgumentError("score", component, "a function of (endings, task), or have compute_cost")
    return Scorer(component, *roles, getattr(component, "samples", 0), getattr(component, "lower_bound", None))


def validate_support(component: Any, known: Problem) -> None:
    """Raise `InputError` if `component` says that it cannot work in `known`."""
    if validate := getattr(component, "validate_support", None):
        validate(known)


def validate_members(members: Any, ensemble_size: int, source: str) -> None:
    """Raise `InputError` unless every array of `members` is a scalar or has one row per member."""
    if not any(eqx.is_array(leaf) and leaf.ndim for leaf in jax.tree.leaves(members)):
        raise InputError(
            f"{source} has ensemble_size={ensemble_size}, but no array with a first axis of members. It must be a "
            "pytree of such arrays, for example an equinox.Module."
        )
    for path, leaf in jax.tree.leaves_with_path(members):
        try:
            if eqx.is_array(leaf) and leaf.ndim:
                chex.assert_axis_dimension(leaf, 0, ensemble_size)
        except AssertionError:
            raise InputError(
                f"{source} has ensemble_size={ensemble_size}, but its array {jax.tree_util.keystr(path) or 'params'} "
                f"has shape {leaf.shape}. Every array needs a first axis of members: repeat a shared one along it."
            ) from None


def _is_latent(component: Any) -> bool:
    return getattr(component, "is_latent", hasattr(component, "decode_position"))


def _accepts_arguments(component: Any, count: int) -> bool:
    """Return whether `component` can be called with `count` positional arguments."""
    try:
        inspect.signature(component, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a callable without a signature
        pass
    return not isinstance(component, type)


def _call_estimate(estimator: Any, *arguments: Any) -> Any:
    return estimator.estimate(*arguments)
