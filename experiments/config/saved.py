"""The choice `saved`: a trained component from an earlier run's checkpoint."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import courtyard as cy
from experiments.config.components import build_component
from experiments.config.files import list_config_files, read_yaml
from experiments.config.records import COMPONENT_GROUPS
from experiments.execution.user_files import UserFiles


class SavedComponent(NamedTuple):
    """A trained component, with its number of trials, its training seed and its checkpoint's settings."""

    trained: Any
    trials: int
    train_seed: int
    settings: dict[str, Any]


def load_saved_component(
    group: str, body: Any, config_directories: Sequence[Path], experiment: cy.Experiment
) -> SavedComponent:
    """Loads the checkpoint at `body["path"]`.

    A checkpoint names its learner's class, but only a config file may name code to import, so the class is looked up
    among the choices of `group`.
    """
    path = body.get("path") if isinstance(body, dict) else None
    if not isinstance(path, str):
        raise cy.InputError(f"{group}=saved needs {group}.saved.path=FILE, from an earlier run's models/ directory.")
    checkpoint = cy.load_checkpoint(path)
    settings = checkpoint.settings
    for name, choice in _find_choices(group, checkpoint, config_directories):
        options = _restore_options(settings.get("options", checkpoint.options), choice, f"{group}.{name}")
        learner_config = {**options, "_target_": choice["_target_"]}
        if UserFiles.active:  # the job's own config does not name this code
            UserFiles.active.add_component(learner_config)
        trained = checkpoint.model(build_component(f"{group}.{name}", learner_config), experiment)
        return SavedComponent(trained, settings.get("trials", 0), settings.get("train_seed", 0), settings)
    groups = [name for name in COMPONENT_GROUPS if name in settings] or [
        name for name in COMPONENT_GROUPS if _find_choices(name, checkpoint, config_directories)
    ]
    if groups and group not in groups:
        raise cy.InputError(
            f"{group}.saved.path={path} holds the {groups[0]} {checkpoint.learner}, which is no {group}. "
            f"Load it with {groups[0]}=saved {groups[0]}.saved.path={path}."
        )
    raise cy.InputError(f"{path} needs the {group} {checkpoint.learner}. Pass the --config-dir that defines it.")


def _find_choices(group: str, checkpoint: Any, config_directories: Sequence[Path]) -> list[tuple[str, dict[str, Any]]]:
    """Returns the name and config of each choice of `group` that can rebuild the checkpoint's learner."""
    return [
        (name, choice)
        for name, choice in _read_choices(group, config_directories)
        if str(choice.get("_target_")).endswith(f".{checkpoint.learner}")
        and checkpoint.settings.get(group, name) == name
    ]


def _read_choices(group: str, config_directories: Sequence[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in list_config_files(group, config_directories):
        with suppress(cy.InputError):  # a malformed file that is not selected must not stop the run
            yield from ((name, body) for name, body in read_yaml(path).items() if isinstance(body, dict))


def _restore_options(stored: Any, configured: Any, key: str) -> Any:
    """Returns the checkpoint's options, whose nested `_target_` keys must be the config file's."""
    if isinstance(stored, list):
        items = configured if isinstance(configured, list) and len(configured) == len(stored) else [None] * len(stored)
        return [_restore_options(value, item, key) for value, item in zip(stored, items, strict=True)]
    if not isinstance(stored, dict):
        if isinstance(stored, str) and "${" in stored:
            raise cy.InputError(f"The checkpoint's option {key} holds an interpolation, {stored!r}.")
        return stored
    configured = configured if isinstance(configured, dict) else {}
    if "_target_" in stored and stored["_target_"] != configured.get("_target_"):
        raise cy.InputError(
            f"The checkpoint was trained with {key}._target_={stored['_target_']}. Set that in its file."
        )
    return {name: _restore_options(value, configured.get(name), f"{key}.{name}") for name, value in stored.items()}
