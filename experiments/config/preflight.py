"""Checks of every agent in a plan, so that no training is spent on one that cannot be evaluated."""

from typing import Any

import courtyard as cy
from courtyard.policies.baselines import NoActions
from experiments.config.errors import name_config_keys
from experiments.config.grid import is_learner, revises_world
from experiments.config.plan import RunPlan
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.config.saved_conditions import validate_saved_components


def validate_plan(plan: RunPlan) -> None:
    """Raises an `InputError` if a component breaks its contract or cannot work in the task or world.

    If training follows, the components are also traced, which finds wrong shapes and exceptions in the user's code.
    """
    should_trace = any(is_learner(item) for group in plan.components.values() for item in group.values())
    # Of the labels with the same components, the last has the longest horizon and the most trials.
    for label in {label[: len(COMPONENT_GROUPS)]: label for label in plan.labels}.values():
        try:
            with name_config_keys(plan.values):
                validate_saved_components(plan, label)
                _validate_setting(plan, label, should_trace)
        except cy.ArgumentError as error:
            if error.argument not in COMPONENT_GROUPS:
                raise
            name = getattr(label, error.argument)
            message = cy.ArgumentError(error.argument, name, error.requirement)
            raise cy.InputError(f"With task={plan.values['task'].get('name')}, {message}") from None


def _validate_setting(plan: RunPlan, label: Label, should_trace: bool) -> None:
    components, experiment = plan.get_components(label), plan.experiment
    learners = {group: component for group, component in components.items() if is_learner(component)}
    # Without parameters, a learner still shows which roles it has, and so which components and tasks suit it.
    untrained = {
        group: cy.Trained(None, item, getattr(experiment.task, "horizon", 0)) for group, item in learners.items()
    }
    stand_ins = _list_stand_ins(components)
    if revises_world(components["model"]):  # it needs its parameters even for these checks
        untrained |= stand_ins
    cy.validate_agent(plan.build_agent(label, **untrained), experiment, trace=False)
    for group, learner in learners.items():
        if group == "planner":
            _validate_policy_data(plan, label, learners)
            cy.validate_policy_learner(learner, plan.build_agent(label, **stand_ins), experiment)
        else:
            cy.validate_learner(learner, plan.get_trial_count(label), experiment.task)
            for array_name in learner.needs:
                if plan.given_trials is not None and getattr(plan.given_trials, array_name) is None:
                    raise cy.InputError(
                        f"{group}={getattr(label, group)} learns from {array_name}, which train.data lacks."
                    )
    if should_trace and "planner" not in learners:
        cy.validate_agent(plan.build_agent(label, **stand_ins), experiment)


def _list_stand_ins(components: dict[str, Any]) -> dict[str, Any]:
    """Returns a built-in component for each one that depends on training, so that the others can be traced."""
    stand_ins = {"estimator": cy.kalman, "model": cy.simulator, "planner": NoActions()}
    uses_untrained_filter = components["estimator"] is cy.learned and is_learner(components["model"])
    return {
        group: stand_in
        for group, stand_in in stand_ins.items()
        if is_learner(components[group]) or (group == "estimator" and uses_untrained_filter)
    }


def _validate_policy_data(plan: RunPlan, label: Label, learners: dict[str, Any]) -> None:
    """Refuses the combinations in which `train.trials` would not be all the real trials that an agent spends."""
    if "model" in learners and plan.config.train.rounds > 1:
        raise cy.InputError(f"planner={label.planner} is trained after its model, so train.rounds must be 1.")
    if not learners["planner"].uses_model and (len(learners) > 1 or plan.given_trials is not None):
        raise cy.InputError(
            f"planner={label.planner} spends train.trials on its own real trials, "
            "so it cannot be combined with train.data or with a model or estimator that is trained in the same run."
        )
