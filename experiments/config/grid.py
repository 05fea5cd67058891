"""The grid of settings: one label for every combination of a run's choices."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

import courtyard as cy
from courtyard.decision.roles import is_learner, resolve_policy
from experiments.config.records import COMPONENT_GROUPS, Label
from experiments.config.saved import SavedComponent
from experiments.config.schema import RunConfig

MAX_SETTING_COUNT = 1000


def build_grid(config: RunConfig, components: dict[str, dict[str, Any]], trial_counts: Sequence[int]) -> list[Label]:
    """Returns the label of every setting.

    Trial counts and training seeds multiply only the agents that learn, and horizons only those that plan.
    """
    labels = list(islice(_generate_labels(config, components, trial_counts), MAX_SETTING_COUNT + 1))
    if len(labels) > MAX_SETTING_COUNT:
        raise cy.InputError(f"These choices make more than {MAX_SETTING_COUNT:,} settings. Split the run with -m.")
    return labels


def revises_world(model: Any) -> bool:
    """Returns whether a model is a learner that hands the constants that it has fitted to the estimator."""
    return isinstance(model, cy.Learner) and type(model).revise is not cy.Learner.revise


def get_saved_training(components: Iterable[Any]) -> tuple[int, int]:
    """Returns the trial count and training seed of the saved component with the most trials, or zeros."""
    return max(
        ((item.trials, item.train_seed) for item in components if isinstance(item, SavedComponent)), default=(0, 0)
    )


def _generate_labels(
    config: RunConfig, components: dict[str, dict[str, Any]], trial_counts: Sequence[int]
) -> Iterator[Label]:
    for estimator, model, planner, score in product(*(components[group] for group in COMPONENT_GROUPS)):
        names = estimator, model, planner, score
        selected = {group: components[group][name] for group, name in zip(COMPONENT_GROUPS, names, strict=True)}
        saved_trial_count, saved_seed = get_saved_training(selected.values())
        trainings = [(saved_trial_count, saved_seed)]
        if any(map(is_learner, selected.values())):
            trainings = [(saved_trial_count + count, seed) for count, seed in product(trial_counts, config.train.seed)]
        horizons = (0,) if config.horizon is None or _is_policy(selected["planner"]) else config.horizon
        for sigma, horizon, (trial_count, seed) in product(config.noise.sigma, horizons, trainings):
            yield Label(*names, sigma, trial_count, horizon, seed)


def _is_policy(planner: Any) -> bool:
    return isinstance(planner, SavedComponent) or is_learner(planner) or resolve_policy(planner) is not None
