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
from courtyard.ball.randomize import validate_randomize
from courtyard.ball.task import TASK_TYPES, AnyTask, get_task_kind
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


def _parse_world(name: str, values: Any) -> cy.World | None:
    return None if values is None else validate_world(_build_record(cy.World, values, f"{name}."), name)


def _parse_randomize(name: str, values: Any) -> cy.Randomize | None:
    return None if values is None else validate_randomize(name, _build_record(cy.Randomize, values, f"{name}."))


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
    world: Annotated[InstanceOf[cy.World] | None, BeforeValidator(partial(_parse_world, "train.world"))]
    randomize: Annotated[InstanceOf[cy.Randomize] | None, BeforeValidator(partial(_parse_randomize, "train.randomize"))]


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
    world: Annotated[InstanceOf[cy.World] | None, BeforeValidator(partial(_parse_world, "world"))]
    randomize: Annotated[InstanceOf[cy.Randomize] | None, BeforeValidator(partial(_parse_randomize, "randomize"))]
    assumed: Any  # a `World`, or the options in which the assumed environment differs
    task: InstanceOf[cy.Task] | InstanceOf[cy.ControlTask] | InstanceOf[cy.GolfTask] | None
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

    @field_validator("assumed", mode="before")
    @classmethod
    def _parse_assumed(cls, values: Any, info: ValidationInfo) -> Any:
        return _parse_world("assumed", values) if COURTYARD in info.data.get("environment", ()) else values

    @field_validator("task", mode="before")
    @classmethod
    def _parse_task(cls, values: dict[str, Any] | None) -> AnyTask | None:
        if values is None:
            return None
        fields = {key: value for key, value in values.items() if key != "name"}
        fields["launcher"] = _build_record(cy.Launcher, values.get("launcher"), "task.launcher.")
        task_type: Any = TASK_TYPES[get_task_kind(fields)]
        return _build_record(task_type, fields, "task.")

    @field_validator("mpc", mode="before")
    @classmethod
    def _parse_mpc(cls, values: Any) -> cy.MPC | None:
        return None if values is None else _build_record(cy.MPC, values, "mpc.", omitted_key="horizon")

    @model_validator(mode="before")
    @classmethod
    def _validate_control_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        is_control = get_task_kind(values["task"] or ()) != "nudge"
        if COURTYARD not in values["environment"]:
            sections = values | {f"train.{name}": section for name, section in values["train"].items()}
            for key in ("world", "randomize", "task", "sensor", "train.world", "train.randomize"):
                if sections[key] is not None:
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
    if is_courtyard:
        _validate_keys(values["train"]["world"], inspect.signature(cy.World).parameters, "train.world.")
        _validate_keys(values["randomize"], cy.Randomize._fields, "randomize.")
        _validate_keys(values["train"]["randomize"], cy.Randomize._fields, "train.randomize.")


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
