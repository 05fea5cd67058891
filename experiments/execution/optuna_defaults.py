"""Courtyard's defaults for Hydra's Optuna sweeper."""

from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins


def register_optuna_defaults() -> None:
    """Makes Optuna maximise a job's success, with a fixed seed so that a repeated search resumes.

    The defaults replace those in the plug-in's own configs, so every config file and override takes precedence.
    """
    Plugins.instance()  # imports the installed plug-ins, which store their configs
    store = ConfigStore.instance()
    if "optuna.yaml" not in store.list("hydra/sweeper"):
        return
    defaults: dict[str, tuple[str, Any]] = {"hydra/sweeper/optuna.yaml": ("direction", "maximize")}
    defaults |= {f"hydra/sweeper/sampler/{name}": ("seed", 0) for name in store.list("hydra/sweeper/sampler")}
    for path, (key, value) in defaults.items():
        entry = store.load(path)
        if key in entry.node:
            entry.node[key] = value
            store.store(entry.name, entry.node, entry.group, entry.package, entry.provider)
