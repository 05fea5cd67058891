"""What one training depends on, and so which settings share it and what its files are called."""

from dataclasses import dataclass
from typing import Any

from courtyard.decision.roles import is_learner
from experiments.config.components import get_options
from experiments.config.plan import RunPlan
from experiments.config.records import Label
from experiments.config.saved_conditions import describe_training_conditions


@dataclass(frozen=True)
class TrainingSpec:
    """The training of the learner in the config group `group` of the setting `label`."""

    plan: RunPlan
    label: Label
    group: str

    @property
    def name(self) -> str:
        """The name of the learner's config."""
        return getattr(self.label, self.group)

    @property
    def learner(self) -> Any:
        """The untrained component."""
        return self.plan.components[self.group][self.name]

    @property
    def has_rounds(self) -> bool:
        """Whether the setting's model is trained in rounds."""
        return self.plan.config.train.rounds > 1 and is_learner(self.plan.components["model"][self.label.model])

    @property
    def depends_on_agent(self) -> bool:
        """Whether the setting's other components affect the result."""
        return self.group == "planner" or (self.group == "model" and self.has_rounds)

    @property
    def depends_on_sigma(self) -> bool:
        """Whether each of the run's σ needs a training of its own."""
        return self.depends_on_agent or ("readings" in self.learner.needs and self.plan.given_trials is None)

    @property
    def sigma(self) -> float:
        """The σ of the trials that are collected."""
        return self.label.sigma if self.depends_on_sigma else max(self.plan.config.noise.sigma)

    @property
    def trial_count(self) -> int:
        """The number of trials. An estimator acts in later rounds, so it learns from the first round alone."""
        count = self.plan.get_trial_count(self.label)
        return -(-count // self.plan.config.train.rounds) if self.has_rounds and self.group == "estimator" else count

    @property
    def seed_suffix(self) -> str:
        """The end of a file's stem, which names the training seed if the run has several."""
        return f"-seed{self.label.train_seed}" if len(self.plan.config.train.seed) > 1 else ""

    @property
    def title(self) -> str:
        """The stem of the checkpoint's file. Settings whose trainings have the same title share one."""
        parts = [*([self.group] if self.group == "estimator" else []), self.name, str(self.trial_count)]
        if self.group == "planner" and self.name in self.plan.components["model"]:
            parts.insert(0, self.group)
        if self.depends_on_sigma and self.plan.config.sensor:
            parts.append(f"sigma{self.sigma!r}")
        for field in ("estimator", "model", "planner", "score", "horizon") if self.depends_on_agent else ():
            if field != self.group and len({getattr(label, field) for label in self.plan.labels}) > 1:
                parts.append(f"{field}={getattr(self.label, field)}")
        return "-".join(parts).replace("/", "%2F") + self.seed_suffix

    def describe(self) -> dict[str, Any]:
        """Returns the settings that the checkpoint keeps, from which the choice `saved` rebuilds the learner."""
        return {
            self.group: self.name,
            "options": get_options(self.plan.values[self.group][self.name]),
            "trials": self.label.trials if self.depends_on_agent else self.trial_count,
            "train_seed": self.label.train_seed,
            "train": self.plan.values["train"],
            **describe_training_conditions(self.plan, self.label._replace(sigma=self.sigma), self.group),
        }
