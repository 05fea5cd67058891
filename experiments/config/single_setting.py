"""One agent and its experiment from config overrides, for the commands that show a single episode."""

from collections.abc import Sequence
from threading import Lock

from hydra import compose, initialize_config_dir

import courtyard as cy
from courtyard.decision.roles import is_learner
from experiments.config import CONFIG_DIRECTORY
from experiments.config.plan import build_plan
from experiments.config.schema import resolve_config

_HYDRA_LOCK = Lock()  # Hydra's search path is global


def compose_setting(overrides: Sequence[str]) -> tuple[cy.Setting, cy.Experiment]:
    """Return the setting that `experiments.run` would evaluate with `overrides`, and its experiment.

    Raises:
        InputError: If the overrides select several settings, or a component that has to be trained.
    """
    with _HYDRA_LOCK, initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        plan = build_plan(resolve_config(compose("config", list(overrides))), [CONFIG_DIRECTORY])
    if len(plan.labels) > 1:
        raise cy.InputError(f"The overrides select {len(plan.labels)} settings. Select one of each component.")
    (label,) = plan.labels
    for group, component in plan.get_components(label).items():
        if is_learner(component):
            raise cy.InputError(f"{group}={getattr(label, group)} is not trained. Pass a checkpoint, as {group}=saved.")
    return cy.Setting(plan.build_agent(label), label.sigma), plan.experiment
