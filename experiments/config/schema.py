"""The config as typed records, parsed and validated once, before any work."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from typing import Annotated, Any

from omegaconf import DictConfig, OmegaConf
from pydantic import (
    BeforeValidator,
    InstanceOf,
    StrictBool,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

import courtyard as cy
from courtyard._internal import validation
from courtyard.ball.world import validate_world
from courtyard.decision.mpc import MAX_HORIZON
from courtyard.errors import ArgumentError
from experiments.config.errors import convert_validation_error, name_config_keys
from experiments.config.keys import flatten_config, format_unknown_name
from experiments.config.records import COURTYARD, Section, WandbConfig

MAX_SAMPLE_LAUNCH_COUNT = 1_000_000


def _require_integer(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(partial(validation.validate_integer, "", low=low, high=high))


def _require_list(validate: Callable[[Any], Any]) -> BeforeValidator:
    """Accepts one value or a list, and returns the distinct values in ascending order."""
    return BeforeValidator(lambda value: sorted({validate(item) for item in validation.validate_list("", value)}))


def _require_integers(low: int, high: int) -> BeforeValidator:
    return _require_list(_require_integer(low, high).func)  # type: ignore[arg-type]


class NoiseConfig(Section):
    """The `noise.*` keys."""

    sigma: Annotated[tuple[float, ...], _require_list(lambda sigma: validation.validate_sigma(sigma, ""))]


class TrainConfig(Section):
    """The `train.*` keys."""

    trials: Annotated[tuple[int, ...], _require_integers(1, validation.MAX_TRIALS)] | None
    max_nudge: Annotated[float, BeforeValidator(partial(validation.validate_number, "", low=0, high=1000))] | None
    seed: Annotated[tuple[int, ...], _require_integers(0, validation.MAX_SEED)]
    rounds: Annotated[int, _require_integer(1, 1000)]
    data: Annotated[str, BeforeValidator(str)] | None


class BaselinesConfig(Section):
    """The `baselines.*` keys."""

    launches: Annotated[int, _require_integer(1, MAX_SAMPLE_LAUNCH_COUNT)]


class DiagnosisConfig(Section):
    """The `diagnosis.*` keys."""

    launches: Annotated[int, _require_integer(0, MAX_SAMPLE_LAUNCH_COUNT)]
    search_factor: Annotated[int, _require_integer(2, 1000)]
    every_sigma: StrictBool


class RunConfig(Section):
    """The whole config. `cy.Experiment` validates the fields of type `Any`."""

    estimator: dict[str, Any]
    model: dict[str, Any]
    planner: dict[str, Any]
    score: dict[str, Any]
    launches: Any
    k: Any
    horizon: Annotated[tuple[int, ...], _require_integers(1, MAX_HORIZON)] | None
    mpc: InstanceOf[cy.MPC] | None
    seed: Any
    chunk: Any
    compilation_cache: StrictBool
    noise: NoiseConfig
    environment: dict[str, Any]
    sensor: dict[str, Any] | None
    world: InstanceOf[cy.World] | None
    assumed: Any  # a `World`, or the options in which the assumed environment differs
    task: InstanceOf[cy.Task] | InstanceOf[cy.ControlTask] | None
    train: TrainConfig
    baselines: BaselinesConfig
    diagnosis: DiagnosisConfig
    wandb: WandbConfig

    @field_validator("estimator", "model", "planner", "score", mode="before")
    @classmethod
    def _validate_choices(cls, choices: Any) -> Any:
        if not isinstance(choices, dict) or not choices:
            raise ArgumentError("", choices, "one choice or a list of at least one")
        return {str(name): body for name, body in choices.items()}

    @field_validator("environment", "sensor")
    @classmethod
    def _validate_choice(cls, choices: dict[str, Any] | None) -> Any:
        if choices is not None and len(choices) != 1:
            raise ArgumentError("", list(choices), "one choice")
        return choices

    @field_validator("world", "assumed", mode="before")
    @classmethod
    def _parse_world(cls, values: Any, info: ValidationInfo) -> Any:
        if COURTYARD not in info.data.get("environment", ()):
            return values
        return validate_world(cy.World(**values), str(info.field_name))

    @field_validator("task", mode="before")
    @classmethod
    def _parse_task(cls, values: dict[str, Any] | None) -> cy.Task | cy.ControlTask | None:
        if values is None:
            return None
        fields = {key: value for key, value in values.items() if key != "name"}
        fields["launcher"] = _build_record(cy.Launcher, values.get("launcher"), "task.launcher.")
        task_type: Any = cy.Task if "nudge_step" in fields else cy.ControlTask
        return _build_record(task_type, fields, "task.")

    @field_validator("mpc", mode="before")
    @classmethod
    def _parse_mpc(cls, values: Any) -> cy.MPC | None:
        return None if values is None else _build_record(cy.MPC, values, "mpc.", omitted_key="horizon")

    @model_validator(mode="before")
    @classmethod
    def _validate_control_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        is_control = "nudge_step" not in (values["task"] or ())
        if COURTYARD not in values["environment"]:
            for key in ("world", "task", "sensor"):
                if values[key] is not None:
                    raise cy.InputError(f"{key} applies only to environment=courtyard.")
            if values["noise"]["sigma"] != 0:
                raise cy.InputError("noise applies only to environment=courtyard. Another one adds its own in observe.")
        for key in ("horizon", "mpc"):
            if is_control and values[key] is None:
                raise cy.InputError(f"{key} must not be null in a control task or an environment.")
            if not is_control and values[key] is not None:
                raise cy.InputError(f"{key} applies only to a control task. Add task=maze or task=dock.")
        return values


def resolve_config(hydra_config: DictConfig) -> dict[str, Any]:
    """Returns the composed config as plain containers, with its interpolations resolved."""
    # Sections are checked first, because an interpolation into a malformed section fails with an obscure message.
    _validate_sections(RunConfig, unresolved := OmegaConf.to_container(hydra_config), "")
    _validate_problem_sections(unresolved)
    values: Any = OmegaConf.to_container(hydra_config, resolve=True, throw_on_missing=True)
    for key, value in flatten_config(values).items():
        if value == "None":
            raise cy.InputError(f"{key} is the text 'None'. For no value, write {key}=null.")
    return values


def parse_config(values: dict[str, Any]) -> RunConfig:
    """Returns the typed records of a resolved config, or raises an `InputError` that names the invalid key."""
    try:
        return RunConfig.model_validate(values)
    except ValidationError as error:
        raise convert_validation_error(error) from None


def _validate_sections(section: type[Section], values: Any, prefix: str) -> None:
    _validate_keys(values, section.model_fields, prefix)
    for name, field in section.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, Section):
            _validate_sections(field.annotation, values[name], f"{prefix}{name}.")


def _validate_problem_sections(values: Any) -> None:
    is_courtyard = isinstance(values["environment"], dict) and COURTYARD in values["environment"]
    for name in ("environment", "assumed", *(("task", "sensor") if is_courtyard else ())):
        if not isinstance(values[name], dict) and not (is_courtyard and name == "assumed"):
            raise ArgumentError(
                name, values[name], "a section of options" if name == "assumed" else f"the name of a {name}"
            )
    for name in ("world", "assumed") if is_courtyard else ():
        _validate_keys(values[name], inspect.signature(cy.World).parameters, f"{name}.")


def _validate_keys(values: Any, expected_keys: Collection[str], prefix: str) -> None:
    if not isinstance(values, dict):
        raise cy.InputError(
            f"{prefix[:-1]} is a section, not a value: set {prefix}KEY, one of {', '.join(expected_keys)}."
        )
    for key in values:
        if key not in expected_keys:
            raise cy.InputError(format_unknown_name("setting", f"{prefix}{key}", expected_keys))
    for key in expected_keys:
        if key not in values:
            raise cy.InputError(f"{prefix}{key} is required.")


def _build_record[Record](
    record_type: Callable[..., Record], values: Any, prefix: str, omitted_key: str = ""
) -> Record:
    """Builds one of the library's records from the config section that has its fields, but for `omitted_key`."""
    _validate_keys(values, [key for key in inspect.signature(record_type).parameters if key != omitted_key], prefix)
    with name_config_keys(values, prefix):
        return record_type(**values)
