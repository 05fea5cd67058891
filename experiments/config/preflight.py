"""Checks of every agent in a plan, so that no training is spent on one that cannot be evaluated."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jax
import numpy as np

import courtyard as cy
from courtyard.collection.learn_policy import validate_policy_learner
from courtyard.decision.roles import is_learner
from courtyard.evaluation.diagnosis import plan_diagnosis
from courtyard.policies.baselines import NoActions
from courtyard.protocols import Problem
from courtyard.protocols.adapter import AdaptedProblem
from courtyard.training.learn import validate_learner
from courtyard.training.trained import get_horizon
from experiments.config.components import load_builtin_components
from experiments.config.errors import name_config_keys
from experiments.config.grid import revises_world
from experiments.config.plan import RunPlan
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.config.saved_conditions import validate_saved_components
lazy from experiments.figures.time_series import render_state


def validate_plan(plan: RunPlan) -> None:
    """Raises an `InputError` if a component breaks its contract or cannot work in the task or world.

    If training follows, the components are also traced, which finds wrong shapes and exceptions in the user's code.
    """
    problem = plan.experiment.create_problem()
    if isinstance(problem, AdaptedProblem) and problem.can_render:
        render_state(problem.environment, problem.reset(jax.random.key(0)))
    should_trace = any(is_learner(item) for group in plan.components.values() for item in group.values())
    if plan.has_shift and not should_trace:
        raise cy.InputError("train.world and train.randomize apply only to a run that trains a component.")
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
            choices = ", ".join(_list_usable_choices(error.argument, plan.create_known()))
            raise cy.InputError(f"With {_format_problem(plan)}, {message} Built in and usable: {choices}.") from None


def _list_usable_choices(group: str, known: Problem) -> Iterator[str]:
    """Yields the built-in components of `group` that work in `known`, beside the true state and the simulator."""
    for name, component in load_builtin_components(group).items():
        with suppress(cy.InputError):
            if is_learner(component):
                component.validate_support(known)
                component = cy.simulator if revises_world(component) else _build_untrained(component, known)
            cy.Agent(**{"estimator": cy.true_state, group: component}).bind(known)
            yield name


def _format_problem(plan: RunPlan) -> str:
    task, [environment] = plan.values["task"], plan.config.environment
    return f"task={task.get('name')}" if task else f"environment={environment}"


def _validate_setting(plan: RunPlan, label: Label, should_trace: bool) -> None:
    components, experiment, known = plan.get_components(label), plan.experiment, plan.create_known()
    learners = {group: component for group, component in components.items() if is_learner(component)}
    # Without parameters, a learner still shows which roles it has, and so which components and tasks suit it.
    untrained = {group: _build_untrained(learner, known) for group, learner in learners.items()}
    placeholders = _build_placeholders(components, known)
    if revises_world(model := components["model"]):  # it needs its parameters even for these checks
        model.validate_support(known)
        untrained |= placeholders
    cy.validate_agent(agent := plan.build_agent(label, **untrained), experiment, trace=False)
    for group, learner in learners.items():
        if group != "planner":
            validate_learner(learner, plan.get_trial_count(label), known)
            for array_name in learner.needs:
                if plan.given_trials is not None and getattr(plan.given_trials, array_name) is None:
                    raise cy.InputError(
                        f"{group}={getattr(label, group)} learns from {array_name}, which train.data lacks."
                    )
    if (options := plan.config.diagnosis).launches:
        _validate_diagnosis(
            cy.Setting(agent, label.sigma), plan.limit_launches(options.launches), options.search_factor
        )
    if "planner" in learners:
        _validate_policy_data(plan, label, learners)
        if placeholders.get("estimator") is not cy.true_state:
            validate_policy_learner(learners["planner"], plan.build_agent(label, **placeholders), experiment)
    elif should_trace:
        cy.validate_agent(plan.build_agent(label, **placeholders), experiment)


def _build_untrained(learner: Any, known: Problem) -> cy.Trained:
    """Returns a component with the learner's roles, and an array in place of its parameters."""
    member_count = learner.ensemble_size if isinstance(learner, cy.Learner) else None
    return cy.Trained(np.zeros(member_count or 1), learner, get_horizon(known))


def _validate_diagnosis(setting: cy.Setting, experiment: cy.Experiment, search_factor: int) -> None:
    try:
        plan_diagnosis([setting], experiment, search_factor)
    except cy.InputError as error:
        raise cy.InputError(f"{error} To skip the diagnosis, set diagnosis.launches=0.") from None


def _build_placeholders(components: dict[str, Any], known: Problem) -> dict[str, Any]:
    """Returns a built-in component for each one that depends on training, so that the others can be traced."""
    estimator = None if known.has_likelihood or known.default_estimator else cy.true_state  # None is the default one
    placeholders = {"estimator": estimator, "model": cy.simulator, "planner": NoActions()}
    selected = {group: placeholder for group, placeholder in placeholders.items() if is_learner(components[group])}
    if components["estimator"] is cy.learned and "model" in selected:  # a score may read the latent states
        selected |= {"estimator": estimator, "score": None}
    return selected


def _validate_policy_data(plan: RunPlan, label: Label, learners: dict[str, Any]) -> None:
    """Refuses the combinations in which `train.trials` would not be all the real trials that an agent spends."""
    if "model" in learners and plan.config.train.rounds > 1:
        raise cy.InputError(f"planner={label.planner} is trained after its model, so train.rounds must be 1.")
    if not learners["planner"].uses_model and (len(learners) > 1 or plan.given_trials is not None):
        raise cy.InputError(
            f"planner={label.planner} spends train.trials on its own real trials, "
            "so it cannot be combined with train.data or with a model or estimator that is trained in the same run."
        )
