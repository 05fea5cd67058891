"""The entry point of a job's report: its tables, figures and summary."""

from collections.abc import Callable
from pathlib import Path

from experiments.figures.catalog import save_figures
from experiments.reporting.files import write_table
from experiments.reporting.measurements import Measurements
from experiments.reporting.summary import format_summary

__all__ = ["Measurements", "write_report"]


def write_report(measurements: Measurements, run_directory: Path, on_files: Callable[[], None] = lambda: None) -> str:
    """Write a run's CSV tables and its figures, and return its summary.

    Args:
        measurements: What the job measured.
        run_directory: The directory that receives NAME.csv and figures/.
        on_files: Called when further files are complete, so that W&B can start on them.
    """
    for name, table in measurements.tables.items():
        write_table(run_directory / f"{name}.csv", table)
    on_files()
    save_figures(measurements, run_directory / "figures", on_files)
    return format_summary(measurements)
