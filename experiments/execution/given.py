"""What a learned agent is given instead of learning it. The summary states it beside the agent's results."""

from collections.abc import Iterator
from typing import Any

import courtyard as cy
from courtyard.decision.roles import is_learner
from courtyard.protocols import Privileged
from experiments.config.grid import revises_world
from experiments.config.plan import RunPlan
from experiments.config.records import Label

_ESTIMATORS_WITHOUT_CONSTANTS = ("two_readings", "line_fit", "raw_readings", "learned")


def list_given(plan: RunPlan, group: str, label: Label) -> Iterator[str]:
    """Yields one phrase for each privilege of the setting `label`, whose component in `group` is learned."""
    components = {name: _get_learner(component) for name, component in plan.get_components(label).items()}
    estimator, model = components["estimator"], components["model"]
    if "states" in getattr(components[group], "needs", ()):
        yield "the true states of its trials"
    if "rewards" in getattr(components[group], "needs", ()) or (group == "planner" and model is None):
        yield "the true rewards of its trials" + (", which are minus the miss" if plan.config.world else "")
    if isinstance(estimator, Privileged):
        yield f"the true state when it acts (estimator={label.estimator})"
    elif not (is_learner(estimator) or label.estimator in _ESTIMATORS_WITHOUT_CONSTANTS or revises_world(model)):
        yield f"{_describe_constants(plan)} (in estimator={label.estimator})"
    if model is not None and not is_learner(model):
        yield f"{_describe_constants(plan)} (in model={label.model})"


def _get_learner(component: Any) -> Any:
    return component.learner if isinstance(component, cy.Trained) else component


def _describe_constants(plan: RunPlan) -> str:
    if plan.config.world is None:
        return f"the {'true' if plan.assumed is None else 'assumed'} environment"
    names = ("friction", "restitution", "wind")
    is_true = all(getattr(plan.config.assumed, name) == getattr(plan.config.world, name) for name in names)
    ranges = ", with only the ranges of those that are drawn" * bool(plan.experiment.randomize.ranges)
    return f"the {'true' if is_true else 'assumed'} friction, restitution and wind{ranges}"
