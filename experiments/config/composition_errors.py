"""Short messages for overrides and config files that Hydra cannot compose."""

import re
import shlex

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import ConfigAttributeError, ConfigKeyError

from experiments.config.command_line import Arguments, format_override
from experiments.config.files import CONFIG_GROUPS, list_config_files, read_yaml
from experiments.config.keys import format_unknown_name
from experiments.config.records import COMPONENT_GROUPS, NAMED_GROUPS
lazy from courtyard.errors import InputError


def validate_choices(arguments: Arguments) -> None:
    """Rejects a number or list in place of a choice's name, as in `noise=0.1`, which would crash Hydra."""
    for override in OverridesParser.create().parse_overrides(arguments.overrides):
        group = override.key_or_group
        if group not in CONFIG_GROUPS or override.is_delete():
            continue
        is_sweep = override.is_choice_sweep() and not isinstance(override.value(), Glob)
        for value in override.sweep_iterator() if is_sweep else [override.value()]:
            names = value if isinstance(value, list) and value and group in COMPONENT_GROUPS else [value]
            if not all(isinstance(name, str | QuotedString | Glob | dict) for name in names):
                allowed = ", ".join(path.stem for path in list_config_files(group, arguments.config_directories))
                hint = " For other values, set noise.sigma." if group == "noise" else ""
                raise HydraException(f"{group} must be a name, not {value!r}. Allowed: {allowed}.{hint}")


def describe_composition_error(error: Exception, arguments: Arguments) -> str | None:
    """Returns a short message for an error in the overrides or config files, or None if it has another cause."""
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return format_unknown_name(group, name, error.options)
    if isinstance(error, OverrideParseException):
        key, _, value = error.override.partition("=")
        example = shlex.quote(format_override(key, value))
        return f"Cannot parse the override {error.override!r}. Write KEY=VALUE, and quote text as in {example}."
    if match := re.match(r"(?:In .*)?Could not override '(task|sensor)'", str(error)):
        return _describe_courtyard_key(match[1])
    cause = error.__cause__
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and isinstance(cause.parent_node, DictConfig):
        return _describe_unknown_key(str(cause.full_key), cause.parent_node)
    selected_text = " ".join(arguments.overrides)
    paths = [*list_config_files(group, arguments.config_directories[1:]) for group in ("", *CONFIG_GROUPS)]
    for path in sorted(paths, key=lambda path: path.stem not in selected_text):
        if path.stem in selected_text or isinstance(error, yaml.YAMLError | UnicodeError):
            try:
                read_yaml(path)
            except (InputError, OSError) as file_error:
                return str(file_error)
    if isinstance(error, HydraException | yaml.YAMLError):
        return f"{error} {cause or ''}".strip()
    return None


def _describe_unknown_key(key: str, section: DictConfig) -> str:
    group, _, name = key.partition(".")
    if group in NAMED_GROUPS and section and "." not in name:
        selected = ", ".join(map(str, section))
        return f"There is no setting {key!r}. Its options apply once {group}={name} is chosen, not with {selected}."
    if key.removeprefix("train.").partition(".")[0] in ("world", "randomize", "task", "sensor") and not section:
        return _describe_courtyard_key(key)
    if group == "assumed" and not section:
        return f"To assume another value of an environment's option, write +{key}=VALUE."
    if group == "mpc" and not section:
        return f"{key} applies only to a control task. Add task=maze or task=dock."
    names = [str(name) for name in section if name != "hydra"]
    return format_unknown_name("setting", key, names if name else [*names, "agent"])


def _describe_courtyard_key(key: str) -> str:
    return f"{key} applies only to environment=courtyard. Another environment has environment.NAME.OPTION."
