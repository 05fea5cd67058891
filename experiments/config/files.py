"""Read the YAML files of config groups, and check that each choice selects the file that the user means."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra.conf import HydraConf
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode

from experiments.config import CONFIG_DIRECTORY
from experiments.config.records import NAMED_GROUPS
lazy from courtyard.errors import InputError

CONFIG_GROUPS = (*NAMED_GROUPS, "noise", "task", "agent")
_NON_ASCII_SPACE = re.compile(r"[^\S\x00-\x7f]|\u200b")


def read_yaml(path: Path) -> dict[str, Any]:
    """Returns the mapping in a YAML file, or raises an `InputError` that names the file, the line and the cause."""
    content = path.read_bytes()
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line_number}: the text is not UTF-8. Save the file as UTF-8.") from None
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := _NON_ASCII_SPACE.search(re.split(r"[#\"']", line)[0]):
            cause = f"a non-breaking or other special space (U+{ord(match[0]):04X})"
            raise InputError(f"{path}, line {line_number}: {cause}. Replace it with a plain space.")
    try:
        values = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        assert mark is not None
        has_tab = text[mark.index : mark.index + 1] == "\t"
        cause = "a tab, where YAML allows only spaces" if has_tab else str(error.problem)
        raise InputError(f"{path}, line {mark.line + 1}: {cause}.") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path}, line {text.count('\n', 0, error.position) + 1}: {error.reason}.") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}, line 1: the file must hold keys and values, not a {type(values).__name__}.")
    return values or {}


def list_config_files(group: str, config_directories: Sequence[Path]) -> list[Path]:
    """Returns the files of all choices in a config group."""
    return [*sorted((directory / group).glob("*.yaml")) for directory in config_directories]


def find_user_config_files(hydra: HydraConf, config_directories: Sequence[Path]) -> dict[str, Path]:
    """Validates the files that a job selects, and returns the user's, by path relative to their config directory."""
    if set(config_directories) == {CONFIG_DIRECTORY}:
        return {}
    overrides = [*hydra.overrides.hydra, *hydra.overrides.task]
    defaults = (
        GlobalHydra.instance().config_loader().compute_defaults_list(hydra.job.config_name, overrides, RunMode.RUN)
    )
    user_files: dict[str, Path] = {}
    entry_files: dict[str, dict[str, Path]] = {
        group: {path.stem: path for path in list_config_files(group, config_directories)} for group in NAMED_GROUPS
    }
    for default in defaults.defaults:
        group, _, name = str(default.config_path).removesuffix(".yaml").partition("/")
        candidates = ((directory / group / f"{name}.yaml").resolve() for directory in config_directories)
        paths = list(dict.fromkeys(path for path in candidates if path.is_file()))
        if group not in CONFIG_GROUPS or not paths or paths == [CONFIG_DIRECTORY / group / f"{name}.yaml"]:
            continue
        if len(paths) > 1:
            raise InputError(f"{group}={name} is defined twice, in {paths[0]} and in {paths[1]}. Rename yours.")
        user_files[f"{group}/{name}.yaml"] = path = paths[0]
        if not (values := read_yaml(path)):
            raise InputError(f"{path} is empty, so {group}={name} would select nothing.")
        if group in NAMED_GROUPS and default.package == group:
            keys = [str(key) for key in values if key != "defaults"]
            _validate_entry_names(path, name, keys, entry_files[group])
            entry_files[group] |= dict.fromkeys(keys, path)
    return user_files


def _validate_entry_names(path: Path, name: str, keys: list[str], other_files: dict[str, Path]) -> None:
    """A component's file nests its body under the file's name. Further names must not belong to another file."""
    if "_target_" in keys:
        raise InputError(f"{path} must nest its body under its name, as in '{name}: {{_target_: module.function}}'.")
    for key in keys:
        is_misnamed = len(keys) == 1 and re.fullmatch(r"[\w-]+", key)
        if key != name and (is_misnamed or key in other_files):
            raise InputError(f"{path} has the top key {key!r}, but it is selected as {name!r}. Use one name for both.")
