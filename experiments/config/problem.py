"""The real and the assumed problem of a run, from its config."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from omegaconf import OmegaConf

import courtyard as cy
from courtyard.ball.randomize import get_constants
from experiments.config.components import build_instance
from experiments.config.errors import name_config_keys
from experiments.config.keys import flatten_config
from experiments.config.schema import RunConfig


def build_experiment(config: RunConfig, values: dict[str, Any]) -> cy.Experiment:
    """Returns what all settings share. A user's environment or sensor is checked against its contract."""
    group = "environment" if config.sensor is None else "sensor"
    [(name, body)] = getattr(config, group).items()
    options = {group: build_instance(f"{group}.{name}", body)}
    if config.task is not None:
        options |= {"world": config.world, "task": config.task, "randomize": config.randomize}
    with name_config_keys(values):
        return cy.Experiment(config.launches, config.k, config.seed, chunk=config.chunk, **options)


def build_training_experiment(config: RunConfig, experiment: cy.Experiment) -> cy.Experiment:
    """Returns `experiment` in the world where the learners collect their trials."""
    world, randomize = config.train.world, config.train.randomize
    if world is None or randomize is None:
        return experiment
    _validate_drawn_constants("train.world", world, "train.randomize", randomize, experiment.world)
    return replace(experiment, world=world, randomize=randomize)


def build_assumed(config: RunConfig, experiment: cy.Experiment) -> Any:
    """Returns the `World` or the environment that agents assume, or None if it is the real one."""
    if config.world is not None:
        _validate_drawn_constants("assumed", config.assumed, "randomize", experiment.randomize, config.world)
        return None if config.assumed == config.world else config.assumed
    if not config.assumed:
        return None
    [body] = config.environment.values()
    if any(key.endswith("_target_") for key in flatten_config(config.assumed)):
        raise cy.InputError("assumed.* may set the environment's options, but no _target_.")
    return build_instance("assumed", OmegaConf.to_container(OmegaConf.merge(body, config.assumed)))


def describe_assumptions(config: RunConfig, values: dict[str, Any]) -> Iterator[str]:
    """Yields a sentence for each `assumed.*` value that differs from the real one."""
    [(name, body)] = config.environment.items()
    prefix, real = ("world", values["world"]) if config.world else (f"environment.{name}", flatten_config(body))
    for key, value in flatten_config(values["assumed"]).items():
        if key not in real:
            yield f"assumed.{key}={_format_value(value)} replaces the default of {prefix}.{key}."
        elif getattr(config.assumed, key) != getattr(config.world, key) if config.world else value != real[key]:
            yield f"assumed.{key}={_format_value(value)} differs from {prefix}.{key}={_format_value(real[key])}."


def _validate_drawn_constants(
    section: str, world: cy.World, ranges_section: str, randomize: cy.Randomize, real: cy.World
) -> None:
    """Refuses a constant of `world` that differs from `real`'s, where a range would replace it."""
    values, real_values = get_constants(world), get_constants(real)
    for name in randomize.ranges:
        if values[name] != real_values[name]:
            key = f"{section}.{name.partition('_')[0]}"
            raise cy.InputError(f"{ranges_section}.{name} is a range, so {key} would have no effect. Set only one.")


def _format_value(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
