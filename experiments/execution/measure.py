"""Train and evaluate a plan's agents, and measure the baselines and the diagnosis."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import courtyard as cy
from courtyard.evaluation.diagnosis import get_larger_budget
from experiments.config.plan import RunPlan
from experiments.config.problem import describe_assumptions
from experiments.config.records import Label
from experiments.execution.resume import evaluate_resumably, read_saved_outcomes
from experiments.execution.run_directory import RunDirectory
from experiments.execution.run_record import OUTCOMES_FILE
from experiments.execution.training import Trainer
from experiments.reporting.tracker import Tracker
lazy from experiments.reporting.names import get_featured_sigma
lazy from experiments.reporting.outcomes import write_outcomes
lazy from experiments.reporting.report import Measurements


def measure_plan(plan: RunPlan, run_directory: RunDirectory, tracker: Tracker) -> Measurements:
    """Does all of a run's computation, resuming from what `run_directory` holds, and writes the outcomes."""
    experiment = plan.experiment
    trainer = Trainer(plan, run_directory, tracker)
    grid = {label: cy.Setting(trainer.build_agent(label), label.sigma) for label in plan.labels}
    report_progress = partial(tracker.log_progress, "evaluation")
    accumulator = evaluate_resumably(list(grid.values()), experiment, run_directory, report_progress)
    outcomes = read_saved_outcomes(run_directory, experiment.launches)
    write_outcomes(run_directory.path / OUTCOMES_FILE, plan.labels, experiment.budgets[-1], outcomes)
    measure_baselines: Any = (
        cy.trial_and_error if experiment.evaluator.shares_budgets else cy.evaluate_control_baselines
    )
    baselines, diagnosis = (
        measure_baselines(plan.limit_launches(plan.config.baselines.launches)),
        _diagnose_grid(plan, grid),
    )
    assumptions = list(describe_assumptions(plan.config, plan.values))
    return Measurements(
        grid, experiment, accumulator, baselines, diagnosis, list(trainer.records.values()), assumptions
    )


def _diagnose_grid(plan: RunPlan, grid: dict[Label, cy.Setting]) -> tuple[Sequence[Label], Any, int] | None:
    """Returns the diagnosed labels, their diagnosis and the budget of the larger search."""
    options = plan.config.diagnosis
    if not options.launches:
        return None
    experiment = plan.limit_launches(options.launches)
    sigma = get_featured_sigma(plan.config.noise.sigma)
    labels = [label for label in grid if options.every_sigma or label.sigma == sigma]
    diagnosis = cy.diagnose([grid[label] for label in labels], experiment, options.search_factor)
    return labels, diagnosis, get_larger_budget(experiment, options.search_factor)
