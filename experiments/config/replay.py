"""Replay: `--config-path RUN_DIRECTORY` starts from that run's settings, and overrides act as on the shipped config."""

from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from experiments.config import CONFIG_DIRECTORY
from experiments.config.command_line import Arguments, format_override, get_override_key
from experiments.config.files import CONFIG_GROUPS, read_yaml
from experiments.config.keys import flatten_config
from experiments.config.records import COMPONENT_GROUPS
from experiments.execution.run_record import RECORD_FILE, USER_CODE_DIRECTORY, read_record


def expand_replay(arguments: Arguments) -> Arguments:
    """Restates a replay as overrides of the shipped config. Returns other command lines unchanged.

    A run's `config.yaml` is resolved. Used as the primary config, it would have no config groups and no `hydra`
    section, and its `assumed.*` would no longer follow `world.*`.
    """
    options = dict(arguments.options)
    if "config-path" not in options:
        return arguments
    run_directory = Path(options.pop("config-path"))
    path = run_directory / f"{options.pop('config-name', 'config').removesuffix('.yaml')}.yaml"
    if not path.is_file() or "defaults" in (stored := read_yaml(path)):
        return arguments
    if (run_directory / USER_CODE_DIRECTORY).is_dir():
        options.setdefault("config-dir", str(run_directory / USER_CODE_DIRECTORY))
    recorded = read_record(run_directory).get("overrides", []) if (run_directory / RECORD_FILE).exists() else []
    overrides = _derive_overrides(stored, recorded, options.get("config-dir"))

    # The options of a component that the command line deselects would be unknown keys.
    new_choices = [override for override in arguments.overrides if get_override_key(override) in CONFIG_GROUPS]
    if new_choices:
        overrides = [override for override in overrides if not _is_replaced(override, new_choices)]
    return Arguments(options, arguments.flags, overrides + arguments.overrides)


def _derive_overrides(stored: dict[str, Any], recorded: list[str], config_directory: str | None) -> list[str]:
    """Returns the run's own overrides, plus one for each value in which their result differs from `stored`."""
    overrides = list(recorded)
    current = _compose(overrides, config_directory)
    for group in COMPONENT_GROUPS:
        if list(current[group]) != list(stored.get(group, current[group])):
            overrides.append(format_override(group, list(stored[group])))
    # Interpolated values come second, so that those that merely follow another value get no override.
    for include_interpolations in (False, True):
        config = _compose(overrides, config_directory)
        unresolved, resolved = _flatten(config, resolve=False), _flatten(config, resolve=True)
        overrides += [
            format_override(f"++{key}", value)
            for key, value in flatten_config(stored).items()
            if resolved.get(key, ...) != value
            and (include_interpolations or "${" not in str(unresolved.get(key)))
            and not key.endswith("._target_")  # only a config group's file names code to import
        ]
    return overrides


def _compose(overrides: list[str], config_directory: str | None) -> Any:
    search_path = [f"file://{Path(config_directory).resolve()}"] if config_directory else []
    with initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        return compose("config", [*overrides, format_override("hydra.searchpath", search_path)])


def _flatten(config: Any, resolve: bool) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(config, resolve=resolve)
    return flatten_config(values)


def _is_replaced(override: str, new_choices: list[str]) -> bool:
    group, _, rest = get_override_key(override).partition(".")
    name = rest.partition(".")[0]
    values = [choice.partition("=")[2] for choice in new_choices if get_override_key(choice) == group]
    return bool(values) and name not in values[-1].strip("[]").replace(" ", "").split(",")
