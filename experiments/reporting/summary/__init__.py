"""The text that a run prints. Each section is a function of the measurements, and is empty if it does not apply."""

from experiments.reporting.measurements import Measurements
from experiments.reporting.summary import agents, baselines, learning, setup

SECTIONS = (
    setup.format_shared_settings,
    setup.format_assumptions,
    agents.format_results,
    learning.format_seeds,
    agents.format_ranking,
    agents.format_belief_errors,
    agents.format_diagnosis,
    baselines.format_baselines,
    learning.format_model_quality,
    learning.format_training,
    agents.format_nonfinite_warning,
)


def format_summary(measurements: Measurements) -> str:
    """Return all the sections that apply to `measurements`."""
    return "\n".join(filter(None, (format_section(measurements) for format_section in SECTIONS)))
