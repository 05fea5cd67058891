"""The conditions that a component was trained under, compared with those of a run that loads it.

Conditions are plain config values, so a new config section is stored and compared without a change here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import courtyard as cy
from courtyard.ball.task import get_task_kind
from courtyard.decision.roles import is_filter, is_learner, resolve_estimator, resolve_model
from courtyard.policies.baselines import NoActions
from experiments.config.keys import flatten_config
from experiments.config.plan import RunPlan
from experiments.config.records import COMPONENT_GROUPS, COURTYARD, Label, SettingDifference
from experiments.config.saved import SavedComponent

_OTHER_SECTIONS = (*COMPONENT_GROUPS, "noise", "mpc", "train", "baselines", "diagnosis", "wandb")
_PHYSICAL_BELIEF = "physical states"


def describe_conditions(plan: RunPlan, label: Label, group: str) -> dict[str, Any]:
    """Returns the conditions of the component in `group` of the setting `label`, as a checkpoint's settings."""
    conditions = {
        name: section
        for name, section in plan.values.items()
        if isinstance(section, dict) and name not in _OTHER_SECTIONS
    } | {"sigma": label.sigma}
    if group == "planner":
        estimator = _get_estimator(plan, label)
        name = type(getattr(estimator, "learner", estimator)).__name__
        conditions["policy_input"] = {
            "estimator": {label.estimator: plan.values["estimator"][label.estimator]},
            "belief": f"{name} vectors" if _has_own_states(estimator) else _PHYSICAL_BELIEF,
        }
    return conditions


def describe_training_conditions(plan: RunPlan, label: Label, group: str) -> dict[str, Any]:
    """Returns `describe_conditions`, with the world in which this run trains."""
    conditions, train = describe_conditions(plan, label, group), plan.values["train"]
    if not plan.has_shift:
        return conditions
    assumed = conditions["assumed"] if plan.assumed else train["world"]
    return conditions | {"world": train["world"], "randomize": train["randomize"], "assumed": assumed}


def list_saved_differences(plan: RunPlan, group: str) -> tuple[SettingDifference, ...] | None:
    """Returns each setting that differs from the training of `group`=saved, or None if they are unknown."""
    settings = plan.components[group]["saved"].settings
    if not settings.keys() & {"task", "environment"}:
        return None
    return list_differences(plan, group, settings, [label for label in plan.labels if getattr(label, group) == "saved"])


def list_differences(
    plan: RunPlan, group: str, training_conditions: Mapping[str, Any], labels: Sequence[Label]
) -> tuple[SettingDifference, ...]:
    """Returns each setting of `labels` that differs from the conditions under which their `group` was trained.

    A key that only one side has, such as one that is newer than a checkpoint, is not compared.
    """
    stored, differences = _flatten_conditions(training_conditions), []
    for label in labels:
        for key, value in _flatten_conditions(describe_conditions(plan, label, group)).items():
            # Nothing was randomized in a checkpoint that is older than those keys.
            training_value = stored.get(key, None if key.startswith("randomize.") else value)
            difference = SettingDifference(key, training_value, value)
            is_inherited = key.startswith("assumed.") and (
                difference._replace(key=key.replace("assumed", "world", 1)) in differences
            )
            if training_value != value and not is_inherited and difference not in differences:
                differences.append(difference)
    return tuple(differences)


def validate_saved_components(plan: RunPlan, label: Label) -> None:
    """Raises an `InputError` if a saved component of the setting `label` does not suit its task or its estimator."""
    for group in COMPONENT_GROUPS:
        if isinstance(saved := plan.components[group][getattr(label, group)], SavedComponent):
            _validate_task_kind(plan, group, saved)
            if group == "planner":
                _validate_policy_input(plan, label, saved)


def _validate_task_kind(plan: RunPlan, group: str, saved: SavedComponent) -> None:
    """Only what advances one step at a time, a one-step model or a filter, may move to another kind of task."""
    stored = _flatten_conditions(saved.settings)
    current = _flatten_conditions({name: plan.values[name] for name in ("task", "environment")})
    environment = stored.get("environment", COURTYARD if "task_kind" in stored else current["environment"])
    if environment != current["environment"]:
        raise cy.InputError(
            f"{group}.saved.path was trained in environment={environment}, and cannot be used in "
            f"environment={current['environment']}."
        )
    is_recursive = resolve_model(saved.trained).is_one_step if group == "model" else is_filter(saved.trained)
    if is_recursive or "task_kind" not in current:
        return
    stored.setdefault("task_kind", "nudge" if saved.trained.horizon else "control")
    if stored["task_kind"] != current["task_kind"]:
        raise cy.InputError(
            f"{group}.saved.path was trained in {_format_task(stored)}, and cannot be used in {_format_task(current)}. "
            "Only one-step models and filters can be used in another kind of task."
        )


def _validate_policy_input(plan: RunPlan, label: Label, saved: SavedComponent) -> None:
    stored, estimator = saved.settings.get("policy_input", {}), _get_estimator(plan, label)
    belief = describe_conditions(plan, label, "planner")["policy_input"]["belief"]
    origin = f"estimator={next(iter(stored['estimator']))}" if stored else "another estimator"
    prefix = f"planner.saved.path was trained with {origin}, and cannot use the beliefs of estimator={label.estimator}"
    if stored.get("belief", belief) != belief:
        raise cy.InputError(f"{prefix}: it expects {stored['belief']}, not {belief}.")
    if is_learner(estimator):
        if _has_own_states(estimator):
            raise cy.InputError(
                f"{prefix}: this run would train new latent states. Load those of the policy's own run, "
                "with model=saved or estimator=saved."
            )
        estimator = cy.true_state  # any estimator of physical states gives the same shapes
    agent = plan.build_agent(label, estimator=estimator, model=None)
    try:
        cy.validate_agent(agent, plan.experiment)
    except (TypeError, ValueError, IndexError) as error:
        # If the agent also fails without the policy, that error is raised instead.
        cy.validate_agent(
            plan.build_agent(label, estimator=estimator, model=None, planner=NoActions()), plan.experiment
        )
        raise cy.InputError(
            f"{prefix} with these settings: their size does not match the policy's input ({error})"
        ) from None


def _has_own_states(estimator: Any) -> bool:
    component = cy.Trained(None, estimator, 0) if is_learner(estimator) else estimator
    return component is not None and resolve_estimator(component).is_latent


def _get_estimator(plan: RunPlan, label: Label) -> Any:
    components = plan.get_components(label)
    return components["model" if components["estimator"] is cy.learned else "estimator"]


def _flatten_conditions(conditions: Mapping[str, Any]) -> dict[str, Any]:
    """Returns conditions by config key. A section of the form {NAME: {...}} also gives the key that selects NAME."""
    sections = {name: section for name, section in conditions.items() if isinstance(section, dict)}
    if "estimator" in (policy_input := sections.pop("policy_input", {})):
        sections["estimator"] = policy_input["estimator"]
    values = {"noise.sigma": conditions["sigma"]} if "sigma" in conditions else {}
    if "task" in sections:
        values["task_kind"] = get_task_kind(sections["task"])
    for name, section in sections.items():
        if len(section) == 1 and all(isinstance(body, dict) for body in section.values()):
            (values[name],) = section
    # The module path of a built-in `_target_` may change between releases.
    leaves = flatten_config(sections).items()
    return values | {key: value for key, value in leaves if not str(value).startswith("courtyard.")}


def _format_task(conditions: Mapping[str, Any]) -> str:
    kind = f"a {conditions['task_kind']} task"
    return f"task={conditions['task.name']} ({kind})" if "task.name" in conditions else kind
