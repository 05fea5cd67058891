"""The records that a job passes to its report. This module imports neither JAX nor Hydra."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

COMPONENT_GROUPS = ("estimator", "model", "planner", "score")
PROBLEM_GROUPS = ("environment", "sensor")  # each selects one entry, in the form of a component
NAMED_GROUPS = (*COMPONENT_GROUPS, *PROBLEM_GROUPS)
COURTYARD = "courtyard"


class Label(NamedTuple):
    """The columns that identify one setting of a run. The field names are part of the results format.

    Attributes:
        estimator: The name of the estimator's config.
        model: The name of the model's config.
        planner: The name of the planner's config.
        score: The name of the score's config.
        sigma: The standard deviation of the sensor noise, in metres.
        trials: The number of real trials that the agent learned from; 0 if it learned nothing.
        horizon: The steps per plan in a control task; 0 in the nudge task and for a policy.
        train_seed: The training seed; 0 and meaningless where `trials` is 0.
    """

    estimator: str
    model: str
    planner: str
    score: str
    sigma: float
    trials: int = 0
    horizon: int = 0
    train_seed: int = 0


class SettingDifference(NamedTuple):
    """A config key whose value differs from a saved component's training. The field names are part of `record.json`."""

    key: str
    training_value: Any
    run_value: Any


class TrainingRecord(NamedTuple):
    """One trained model, estimator or policy.

    Attributes:
        title: The stem of its checkpoint file, unique within the run.
        group: The config group that it was selected in: model, estimator or planner.
        name: The name of its config.
        trials: The number of real trials that it learned from.
        train_seed: The training seed.
        losses: The loss at each training step, by curve name. An unnamed curve is called "loss".
        metrics: Its errors on held-out trials, by the name of their distribution; empty if it is not a model.
        given: Phrases that list what it and the estimators beside it were given instead of learning it.
        differences: The settings that differ from its training, or None if its checkpoint records no settings.
    """

    title: str
    group: str
    name: str
    trials: int
    train_seed: int
    losses: dict[str, np.ndarray]
    metrics: dict[str, Any]
    given: tuple[str, ...]
    differences: tuple[SettingDifference, ...] | None = ()


class Section(BaseModel):
    """A section of the config, which is immutable and has no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class WandbConfig(Section):
    """The `wandb.*` keys. None leaves the value to W&B's environment variables and defaults."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    project: str | None = None
    entity: str | None = None
    mode: Literal["online", "offline", "disabled"] | None = None
    name: str | None = None
    group: str | None = None
    tags: tuple[str, ...] = ()

    @field_validator("project", "entity")
    @classmethod
    def _validate_name(cls, name: str | None) -> str | None:
        if name is not None and set(name) & set("/\\#?%:"):
            raise ValueError("a name without / \\ # ? % or :")
        return name

    @field_validator("tags", mode="before")
    @classmethod
    def _validate_tags(cls, tags: Any) -> list[Any]:
        tags = tags if isinstance(tags, list | tuple) else [] if tags is None else [tags]
        if not all(1 <= len(str(tag)) <= 64 for tag in tags):
            raise ValueError("one tag or a list of tags, each of 1 to 64 characters")
        return list(tags)
