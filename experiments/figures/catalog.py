"""The figures that a run saves. A figure that would have only one x value is skipped."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import courtyard as cy
from courtyard.protocols import Privileged
from experiments.config.records import Label
from experiments.figures.curves import plot_miss_against_k, plot_plan_error, plot_success, plot_success_against_k
from experiments.figures.diagnosis import plot_diagnosis
from experiments.figures.episode import plot_episode
from experiments.figures.rows import plot_agents, plot_real_trials
from experiments.figures.scene import plot_scenes
from experiments.figures.style import COLORS, save_figure
from experiments.figures.training import plot_training
from experiments.reporting.curves import select_largest_budget
from experiments.reporting.measurements import Measurements
from experiments.reporting.names import add_agent_names

FEATURED_LAUNCH = 28  # the lesson's example


def save_figures(measurements: Measurements, directory: Path, on_figure: Callable[[], None]) -> None:
    """Save each figure of a run as PNG and PDF, and call `on_figure` after each."""
    for name, figure in generate_figures(measurements):
        save_figure(figure, directory, name)
        on_figure()


def generate_figures(measurements: Measurements) -> Iterator[tuple[str, Figure]]:
    """Yield the figures that apply to a run, with their file stems."""
    yield from _generate_charts(measurements)
    scenes = _play_featured_agents(measurements)
    if measurements.is_control:
        yield "episode", plot_episode(*scenes[0])
    else:
        yield "courtyard", plot_scenes(scenes)
    calibration = measurements.curves.select_featured(measurements.tables["calibration"])
    if measurements.remedies is not None or len(calibration) > 1:
        yield "diagnosis", plot_diagnosis(measurements.curves.featured, calibration, measurements.remedies)


def _generate_charts(measurements: Measurements) -> Iterator[tuple[str, Figure]]:
    curves, tables, is_control = measurements.curves, measurements.tables, measurements.is_control
    final, featured, has_budgets = select_largest_budget(curves.distinct), curves.featured, curves.table.k.nunique() > 1
    sigma_title, budget_title = f"σ = {curves.sigma:g}", f"K = {featured.k.max():,}"
    title = f"{sigma_title}, {budget_title}"

    if has_budgets:
        p = None if is_control else tables["baselines"].p.iloc[0]
        yield "success_vs_k", plot_success_against_k(curves.distinct, p)
        yield "miss_vs_k", plot_miss_against_k(curves.distinct)
    if final.sigma.nunique() > 1:
        yield "success_vs_sigma", plot_success(final, "sigma", budget_title)
    for column in ("trials", "horizon"):
        if _count_positive_values(featured[column]) > 1:
            yield f"success_vs_{column}", plot_success(add_agent_names(featured, exclude=[column]), column, title)
    if is_control:
        yield "success", plot_agents(curves, tables["baselines"])
        rows = curves.table[curves.table.sigma == curves.sigma]
        if _count_positive_values(rows.model_steps) > 1:
            rows = rows if has_budgets else add_agent_names(rows, exclude=["horizon"])
            yield "success_vs_model_steps", plot_success(rows, "model_steps", sigma_title)
        if (errors := curves.select_featured(tables["plan_error"])).plan_step.nunique() > 1:
            yield "plan_error", plot_plan_error(errors, title)
    else:
        if len(featured) > (len(COLORS) if has_budgets else 1):  # no panel of success_vs_k compares them all
            yield "success", plot_agents(curves)
        records = list(filter(measurements.spends_real_trials, measurements.training_records))
        yield "real_trials", plot_real_trials(tables["baselines"], records)
    if measurements.training_records:
        yield "training", plot_training(measurements.training_records, tables.get("model_quality"))


def _count_positive_values(column: pd.Series) -> int:
    return column[column > 0].nunique()


def _rank_settings(measurements: Measurements) -> dict[Label, str]:
    """Return titles of the settings at the featured σ, best first. Privileged ones are left out if others exist."""
    results = measurements.curves.select_featured(measurements.tables["results"])
    rows = results[results.k == results.k.max()].sort_values(["success", "real_miss"], ascending=[False, True])
    titles = {
        Label(*row[: len(Label._fields)]): f"{row.agent}, σ = {row.sigma:g}, K = {row.k:,}"
        for row in rows.itertuples(index=False)
    }
    grid = measurements.grid
    unprivileged = [label for label in titles if not isinstance(grid[label].agent.estimator, Privileged)]
    return {label: titles[label] for label in unprivileged or titles}


def _play_featured_agents(measurements: Measurements) -> list[tuple[Any, str]]:
    """Return scenes with their titles: the best agent's, and in the nudge task first `two_readings` or the worst."""
    titles, experiment, grid = _rank_settings(measurements), measurements.experiment, measurements.grid
    best, *others = titles
    if measurements.is_control:
        return [(cy.play_episode(grid[best].agent, experiment, best.sigma, 0), f"{titles[best]}, episode 0")]
    contrast = [label for label in others if label.estimator == "two_readings"][:1] or others[-1:]
    launch = min(FEATURED_LAUNCH, experiment.launches - 1)
    return [
        (cy.play(grid[label].agent, experiment, label.sigma, launch), f"{titles[label]}, launch {launch}")
        for label in (*contrast, best)
    ]
