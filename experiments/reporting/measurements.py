"""What a job measured, and the tables that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import courtyard as cy
from courtyard.ball.nudge.baselines import Baselines
from courtyard.evaluation.accumulator import Accumulator
from courtyard.evaluation.diagnosis import Diagnosis
from courtyard.evaluation.evaluate import Result
from experiments.config.records import Label, TrainingRecord
from experiments.reporting import tables
from experiments.reporting.curves import Curves


@dataclass(frozen=True)
class Measurements:
    """The input of the summary and the figures.

    Attributes:
        grid: The run's settings, in the order of the accumulator's first axis.
        experiment: The real environment, the launches and the budgets.
        accumulator: The totals over all launches.
        baselines: The result of `trial_and_error`, or of `evaluate_control_baselines` outside the nudge task.
        diagnosis: The diagnosed settings, the result of `diagnose` and the larger budget; None if it was skipped.
        training_records: One record per trained model, estimator or policy.
        assumptions: One sentence on each assumed value that differs from the real one.
    """

    grid: Mapping[Label, cy.Setting]
    experiment: cy.Experiment
    accumulator: Accumulator
    baselines: Baselines | Mapping[str, Result]
    diagnosis: tuple[Sequence[Label], Diagnosis, int] | None
    training_records: Sequence[TrainingRecord] = ()
    assumptions: Sequence[str] = ()

    @property
    def is_control(self) -> bool:
        """Whether an episode has several decisions, as it has outside the nudge task."""
        return not self.experiment.evaluator.shares_budgets

    def format_launch_count(self, count: int) -> str:
        """Format a number of launches with its unit."""
        return f"{count:,} {'episodes' if self.is_control else 'launches'}"

    @cached_property
    def curves(self) -> Curves:
        """The results, named and averaged over training seeds."""
        return Curves(tables.build_results(list(self.grid), self.accumulator, self.experiment.budgets))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that apply to this run by file stem."""
        labels, k = list(self.grid), self.experiment.budgets[-1]
        built = {
            "results": self.curves.results,
            "comparisons": tables.build_comparisons(labels, self.accumulator, k),
            "calibration": tables.build_calibration(labels, self.accumulator),
        }
        if isinstance(self.baselines, Baselines):
            built["baselines"] = tables.build_baselines(self.baselines)
        else:
            built["baselines"] = tables.build_control_baselines(self.baselines)
            built["plan_error"] = tables.build_plan_error(labels, self.accumulator)
        if self.curves.table.seed_count.max() > 1:
            built["seeds"] = self.curves.table.drop(columns="agent")
        if models := [record for record in self.training_records if record.metrics]:
            built["model_quality"] = tables.build_model_quality(models)
        if self.diagnosis:
            diagnosed, objectives, larger_k = self.diagnosis
            table = tables.build_diagnosis(diagnosed, self.curves.objective, objectives, k, larger_k)
            has_search = [not self.grid[label].agent.has_policy for label in diagnosed]
            built["diagnosis"] = table[np.repeat(has_search, len(objectives) - 1)]  # no remedy applies to a policy
        return built

    @cached_property
    def remedies(self) -> pd.DataFrame | None:
        """The diagnosis at the featured σ, by agent and remedy, averaged over training seeds."""
        if (table := self.tables.get("diagnosis")) is None or table.empty:
            return None
        groups = self.curves.select_featured(table).groupby(["agent", "remedy", "k", "launches"], sort=False)
        return groups.mean(numeric_only=True).reset_index()

    def spends_real_trials(self, record: TrainingRecord) -> bool:
        """Return False for a policy that was trained inside its agent's model, on no further real trials."""
        policies = (setting.agent.planner for label, setting in self.grid.items() if label.planner == record.name)
        return record.group != "planner" or not next(policies).learner.uses_model
