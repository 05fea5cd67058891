"""Turn each setting into an agent, by training its learners or reloading their checkpoints."""

from typing import Any

import courtyard as cy
from courtyard.decision.roles import is_learner
from experiments.config.plan import RunPlan
from experiments.config.records import Label, TrainingRecord
from experiments.config.saved import SavedComponent
from experiments.config.saved_conditions import describe_training_conditions, list_differences, list_saved_differences
from experiments.execution.fitting import fit_learner
from experiments.execution.given import list_given
from experiments.execution.model_store import LossCurves, LossHistory, load_trained, save_trained
from experiments.execution.run_directory import RunDirectory
from experiments.execution.terminal import show_progress
from experiments.execution.training_spec import TrainingSpec
from experiments.reporting.tracker import Tracker

HELD_OUT_TRIAL_COUNT = 500
HELD_OUT_NUMBER_COUNT = 8_000_000  # long episodes and large states get fewer trials


class Trainer:
    """Builds the agents of a plan. Each distinct training happens once.

    Attributes:
        records: One record for each learned component that an agent has used, by title.
    """

    def __init__(self, plan: RunPlan, run_directory: RunDirectory, tracker: Tracker) -> None:
        """Starts with nothing trained."""
        self._plan, self._run_directory, self._tracker = plan, run_directory, tracker
        self._trained: dict[str, cy.Trained] = {}
        self.records: dict[str, TrainingRecord] = {}

    def build_agent(self, label: Label) -> cy.Agent:
        """Returns the agent of a setting. Its estimator is trained first, then its model, then its policy."""
        trained: dict[str, Any] = {}
        for group in ("estimator", "model", "planner"):
            component = self._plan.components[group][getattr(label, group)]
            if isinstance(component, SavedComponent):
                title = "saved" if group == "model" else f"{group}-saved"
                if title not in self._trained:
                    record = TrainingRecord(title, group, "saved", component.trials, component.train_seed, {}, {}, ())
                    differences = list_saved_differences(self._plan, group)
                    self._run_directory.record_training_differences(group, differences)
                    self._register(record._replace(differences=differences), component.trained, label.sigma)
            elif is_learner(component):
                spec = TrainingSpec(self._plan, label, group)
                if (title := spec.title) not in self._trained:
                    stored = load_trained(self._run_directory, title, component, self._plan.experiment)
                    result, losses = stored or self._train(spec, trained)
                    record = TrainingRecord(title, group, spec.name, spec.trial_count, label.train_seed, losses, {}, ())
                    conditions = describe_training_conditions(self._plan, label, group)
                    if differences := list_differences(self._plan, group, conditions, [label]):
                        self._run_directory.record_training_differences(group, differences)
                    self._register(record._replace(differences=differences), result, spec.sigma)
            else:
                continue
            trained[group] = self._trained[title]
            given = dict.fromkeys([*self.records[title].given, *list_given(self._plan, group, label)])
            self.records[title] = self.records[title]._replace(given=tuple(given))
        return self._plan.build_agent(label, **trained)

    def _train(self, spec: TrainingSpec, trained: dict[str, Any]) -> tuple[cy.Trained, LossCurves]:
        title, losses = spec.title, LossHistory()
        with show_progress(f"Training {title}") as update_bar:

            def report(newest_losses: Any, fraction: float) -> None:
                losses.append(newest_losses)
                update_bar(fraction)
                self._tracker.log_losses(title, newest_losses)
                self._tracker.log_progress("training", fraction)

            result = fit_learner(spec, trained, self._run_directory, losses, report)
        save_trained(self._run_directory, title, result, losses.get_curves(), spec.describe())
        return result, losses.get_curves()

    def _register(self, record: TrainingRecord, trained: cy.Trained, sigma: float) -> None:
        """Keeps a learned component and its record, with its quality on held-out trials if it is a model."""
        for distribution, (experiment, max_nudge) in (
            self._list_distributions().items() if record.group == "model" else ()
        ):
            known = self._plan.create_known(sigma, experiment)
            count = min(
                HELD_OUT_TRIAL_COUNT, max(8, HELD_OUT_NUMBER_COUNT // (known.max_steps * known.state_layout.size))
            )
            trials = cy.collect_trials(count, experiment, sigma, max_nudge, record.train_seed, held_out=True)
            if (metrics := cy.measure_model(trained, trials, known)) is not None:
                record.metrics[distribution] = metrics
        self._trained[record.title], self.records[record.title] = trained, record

    def _list_distributions(self) -> dict[str, tuple[cy.Experiment, float | None]]:
        """Returns the world and the limit on random actions of each set of held-out trials; None is the task's."""
        plan, max_nudge = self._plan, self._plan.config.train.max_nudge
        differs = plan.has_shift or max_nudge not in (None, plan.create_known().action_space.radius)
        return {"test": (plan.experiment, None)} | (
            {"training": (plan.training_experiment, max_nudge)} if differs else {}
        )
