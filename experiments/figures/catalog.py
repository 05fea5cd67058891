"""The figures that a run saves. A figure that would have only one x value is skipped."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import courtyard as cy
from courtyard.protocols import Privileged
from experiments.config.records import Label
from experiments.figures.curves import plot_objective, plot_objective_against_k, plot_plan_error, plot_plans_against_k
from experiments.figures.diagnosis import plot_diagnosis
from experiments.figures.episode import plot_episode
from experiments.figures.rows import plot_agents, plot_real_trials
from experiments.figures.scene import mask_readings, plot_scenes
from experiments.figures.style import COLORS, save_figure
from experiments.figures.time_series import plot_time_series
from experiments.figures.training import plot_training
from experiments.reporting.curves import select_largest_budget
from experiments.reporting.measurements import Measurements
from experiments.reporting.names import add_agent_names
from experiments.reporting.objective import has_values

FEATURED_LAUNCH = 28  # the lesson's example


def save_figures(measurements: Measurements, directory: Path, on_figure: Callable[[], None]) -> None:
    """Save each figure of a run as PNG and PDF, and call `on_figure` after each."""
    for name, figure in generate_figures(measurements):
        save_figure(figure, directory, name)
        on_figure()


def generate_figures(measurements: Measurements) -> Iterator[tuple[str, Figure]]:
    """Yield the figures that apply to a run, with their file stems."""
    yield from _generate_charts(measurements)
    yield _plot_featured_agents(measurements)
    calibration = measurements.curves.select_featured(measurements.tables["calibration"])
    if measurements.remedies is not None or len(calibration) > 1:
        yield "diagnosis", plot_diagnosis(measurements.curves, calibration, measurements.remedies)


def _generate_charts(measurements: Measurements) -> Iterator[tuple[str, Figure]]:
    curves, tables, baselines = measurements.curves, measurements.tables, measurements.tables["baselines"]
    final, featured, has_budgets = select_largest_budget(curves.distinct), curves.featured, curves.table.k.nunique() > 1
    name, budget_title = curves.objective.name, f"K = {featured.k.max():,}"
    title = curves.format_sigma("σ = {}, ") + budget_title

    if has_budgets:
        yield (
            f"{name}_vs_k",
            plot_objective_against_k(curves.distinct, baselines.p.iloc[0] if "p" in baselines else None),
        )
        if has_values(curves.distinct, curves.plan_columns[-1]):
            yield f"{curves.plan_name}_vs_k", plot_plans_against_k(curves)
    if final.sigma.nunique() > 1:
        yield f"{name}_vs_sigma", plot_objective(final, "sigma", budget_title)
    for column in ("trials", "horizon"):
        if _count_positive_values(featured[column]) > 1:
            yield f"{name}_vs_{column}", plot_objective(add_agent_names(featured, exclude=[column]), column, title)
    if measurements.is_control:
        yield name, plot_agents(curves, baselines)
        rows = curves.table[curves.table.sigma == curves.sigma]
        if _count_positive_values(rows.model_steps) > 1:
            rows = rows if has_budgets else add_agent_names(rows, exclude=["horizon"])
            yield f"{name}_vs_model_steps", plot_objective(rows, "model_steps", curves.format_sigma("σ = {}"))
        if (errors := curves.select_featured(tables["plan_error"])).plan_step.nunique() > 1:
            yield "plan_error", plot_plan_error(errors, title, "position (m)" if curves.is_courtyard else "state")
    else:
        if len(featured) > (len(COLORS) if has_budgets else 1):  # no panel of success_vs_k compares them all
            yield name, plot_agents(curves)
        records = list(filter(measurements.spends_real_trials, measurements.training_records))
        yield "real_trials", plot_real_trials(baselines, records)
    if measurements.training_records:
        yield "training", plot_training(measurements.training_records)


def _count_positive_values(column: pd.Series) -> int:
    return column[column > 0].nunique()


def _rank_settings(measurements: Measurements) -> dict[Label, str]:
    """Return titles of the settings at the featured σ, best first. Privileged ones are left out if others exist."""
    curves = measurements.curves
    results = curves.select_featured(curves.results)
    rows = results[results.k == results.k.max()].sort_values(
        [curves.objective.mean, "real_miss"], ascending=[False, True]
    )
    titles = {
        Label(*row[: len(Label._fields)]): f"{row.agent}, {curves.format_sigma('σ = {}, ')}K = {row.k:,}"
        for row in rows.itertuples(index=False)
    }
    grid = measurements.grid
    unprivileged = [label for label in titles if not isinstance(grid[label].agent.estimator, Privileged)]
    return {label: titles[label] for label in unprivileged or titles}


def _plot_featured_agents(measurements: Measurements) -> tuple[str, Figure]:
    """Plot an episode of the best agent. In the nudge task, `two_readings` or the worst agent is beside it."""
    titles, experiment, grid = _rank_settings(measurements), measurements.experiment, measurements.grid
    problem: Any = experiment.create_problem()
    best, *others = titles
    if measurements.is_control:
        scene, title = cy.play_episode(grid[best].agent, experiment, best.sigma, 0), f"{titles[best]}, episode 0"
        if experiment.environment is not None:
            return "episode", plot_time_series(scene, title, problem.can_render)
        return "episode", plot_episode(mask_readings(scene), title)
    contrast = [label for label in others if label.estimator == "two_readings"][:1] or others[-1:]
    launch = min(FEATURED_LAUNCH, experiment.launches - 1)
    scenes = {label: cy.play(grid[label].agent, experiment, label.sigma, launch) for label in (*contrast, best)}
    return "courtyard", plot_scenes(
        [(mask_readings(scene), f"{titles[label]}, launch {launch}") for label, scene in scenes.items()]
    )
