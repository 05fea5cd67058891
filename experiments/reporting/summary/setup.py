"""Summary sections on how the run was set up."""

from typing import Any

import numpy as np

from courtyard import World
from experiments.config.records import COMPONENT_GROUPS
from experiments.reporting.measurements import Measurements
from experiments.reporting.text import format_paragraphs


def format_shared_settings(measurements: Measurements) -> str:
    """List what all settings share, since rows are named only by what differs."""
    final = measurements.curves.final
    shared = [f"{group}={final[group].iloc[0]}" for group in COMPONENT_GROUPS if final[group].nunique() == 1]
    if len(horizons := final.horizon[final.horizon > 0].unique()) == 1:
        shared.append(f"horizon={horizons[0]}")
    return format_paragraphs(" ".join(shared)) if shared else ""


def format_assumptions(measurements: Measurements) -> str:
    """List every `assumed.*` value that differs from the real world."""
    real = _format_world(measurements.experiment.world)
    assumed = _format_world(next(iter(measurements.grid.values())).agent.assumed or measurements.experiment.world)
    return format_paragraphs(
        *(
            f"assumed.{name}={assumed[name]} differs from world.{name}={real[name]}."
            for name in real
            if assumed[name] != real[name]
        )
    )


def _format_world(world: World) -> dict[str, str]:
    """Format each value as it is written in an override. `World` stores zero wind and jolt as None."""
    zeros = {"wind": "[0,0]", "jolt": "0"}
    return {
        name: zeros.get(name, "null") if value is None else _format_value(value)
        for name, value in world._asdict().items()
    }


def _format_value(value: Any) -> str:
    return f"[{','.join(map(_format_value, value))}]" if np.ndim(value) else f"{float(value):.9g}"
