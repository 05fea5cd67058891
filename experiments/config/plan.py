"""Everything that a run will do, built from its config and validated before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import courtyard as cy
from courtyard.protocols import Problem
from experiments.config.components import build_component
from experiments.config.grid import build_grid, get_saved_training
from experiments.config.problem import build_assumed, build_experiment, build_training_experiment
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.config.saved import SavedComponent, load_saved_component
from experiments.config.schema import RunConfig, parse_config

DEFAULT_TRIAL_COUNT = 300


@dataclass(frozen=True)
class RunPlan:
    """A validated run.

    Attributes:
        values: The resolved config as plain containers, as it is stored in `config.yaml`.
        config: The same config as typed records.
        experiment: What all settings share.
        training_experiment: The same, in the world where the learners collect their trials.
        assumed: The world or the environment that agents assume, or None if it is the real one.
        components: The untrained components, by config group and name.
        given_trials: The contents of `train.data`, if it is set.
        trial_counts: The values of `train.trials`, in ascending order.
        labels: One label per setting, in the order of evaluation.
    """

    values: dict[str, Any]
    config: RunConfig
    experiment: cy.Experiment
    training_experiment: cy.Experiment
    assumed: Any
    components: dict[str, dict[str, Any]]
    given_trials: cy.Trials | None
    trial_counts: tuple[int, ...]
    labels: list[Label]

    def get_components(self, label: Label) -> dict[str, Any]:
        """Returns the components of a setting by config group. Its learners are untrained."""
        selected = self._select(label).items()
        return {group: item.trained if isinstance(item, SavedComponent) else item for group, item in selected}

    def get_trial_count(self, label: Label) -> int:
        """Returns the trials that a setting learns from in this run, without those of its saved components."""
        return label.trials - get_saved_training(self._select(label).values())[0]

    def build_agent(self, label: Label, **replacements: Any) -> cy.Agent:
        """Returns the agent of a setting, given a replacement for each of its learners by config group."""
        mpc = replace(self.config.mpc, horizon=label.horizon) if self.config.mpc and label.horizon else cy.MPC()
        return cy.Agent(**self.get_components(label) | replacements, assumed=self.assumed, mpc=mpc)

    @property
    def has_shift(self) -> bool:
        """Whether the learners train in another world than the one that they are tested in."""
        return (self.config.train.world, self.config.train.randomize) != (self.config.world, self.config.randomize)

    def create_known(self, sigma: float = 0.1, experiment: cy.Experiment | None = None) -> Problem:
        """Returns the problem of `experiment`, by default the test's, as agents assume it."""
        problem = (experiment or self.experiment).create_problem(sigma)
        return problem if self.assumed is None else problem.assume(self.assumed)

    def limit_launches(self, launch_count: int) -> cy.Experiment:
        """Returns the experiment on at most its first `launch_count` launches."""
        return replace(self.experiment, launches=min(launch_count, self.experiment.launches))

    def _select(self, label: Label) -> dict[str, Any]:
        return {group: self.components[group][getattr(label, group)] for group in COMPONENT_GROUPS}


def build_plan(values: dict[str, Any], config_directories: Sequence[Path]) -> RunPlan:
    """Parses a resolved config and instantiates its components. It trains and compiles nothing."""
    config = parse_config(values)
    experiment = build_experiment(config, values)
    training_experiment, assumed = build_training_experiment(config, experiment), build_assumed(config, experiment)
    components = {
        group: {
            name: _load_choice(group, name, body, config_directories, experiment)
            for name, body in getattr(config, group).items()
        }
        for group in COMPONENT_GROUPS
    }
    given_trials = None if config.train.data is None else cy.load_trials(config.train.data, training_experiment)
    trial_counts = _get_trial_counts(config, given_trials)
    labels = build_grid(config, components, trial_counts)
    return RunPlan(
        values, config, experiment, training_experiment, assumed, components, given_trials, trial_counts, labels
    )


def _load_choice(
    group: str, name: str, body: Any, config_directories: Sequence[Path], experiment: cy.Experiment
) -> Any:
    if name == "saved":
        return load_saved_component(group, body, config_directories, experiment)
    return None if (group, name) == ("model", "none") else build_component(f"{group}.{name}", body)


def _get_trial_counts(config: RunConfig, given_trials: cy.Trials | None) -> tuple[int, ...]:
    if given_trials is None:
        return config.train.trials or (DEFAULT_TRIAL_COUNT,)
    if config.train.rounds > 1:
        raise cy.InputError("Later rounds collect trials of their own, so with train.data, train.rounds must be 1.")
    available_count = given_trials.trial_count
    counts = config.train.trials or (available_count,)
    if counts[-1] > available_count:
        raise cy.InputError(f"train.trials must be at most the {available_count:,} in train.data, not {counts[-1]:,}.")
    return counts
