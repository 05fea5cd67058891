"""Summary sections on how the run was set up."""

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
    """List every assumed value that differs from the real one."""
    return format_paragraphs(*measurements.assumptions)
