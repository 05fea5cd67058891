"""Fit one learner: select its trials and the library's procedure for it."""

from typing import Any

import courtyard as cy
from courtyard.policies.baselines import NoActions
from courtyard.training import learn
from courtyard.training.learner import Report
from experiments.execution.model_store import LossHistory, load_last_round, save_round
from experiments.execution.run_directory import RunDirectory
from experiments.execution.training_spec import TrainingSpec


def fit_learner(
    spec: TrainingSpec, trained: dict[str, Any], run_directory: RunDirectory, losses: LossHistory, report: Report
) -> cy.Trained:
    """Trains a learner, and saves its trials.

    Args:
        spec: What to train.
        trained: The setting's components that were trained before this one, by config group.
        run_directory: Receives the trials and the finished rounds.
        losses: The history to which `report` appends.
        report: Called with the newest losses and the completed fraction.
    """
    plan, seed = spec.plan, spec.label.train_seed
    if spec.group == "planner":
        agent = plan.build_agent(spec.label, **trained, planner=NoActions())
        trials = _collect_random_trials(spec, run_directory) if spec.learner.uses_model else None
        return cy.learn_policy(
            spec.learner, agent, plan.training_experiment, spec.trial_count, spec.sigma, seed, report, trials
        )
    if spec.depends_on_agent:
        agent = plan.build_agent(spec.label, **trained, model=cy.simulator)  # each round replaces the model
        return _fit_in_rounds(spec, agent, run_directory, losses, report)
    trials = _collect_random_trials(spec, run_directory)
    if plan.given_trials is not None:  # they carry their own σ
        return cy.learn(spec.learner, trials, plan.assumed, plan.training_experiment, None, seed, report)
    return learn.fit_learner(
        spec.learner, trials, plan.create_known(spec.sigma, plan.training_experiment), seed, report
    )


def _fit_in_rounds(
    spec: TrainingSpec, agent: cy.Agent, run_directory: RunDirectory, losses: LossHistory, report: Report
) -> cy.Trained:
    last_round, saved_losses = load_last_round(run_directory, spec.title, spec.learner, spec.plan.training_experiment)
    losses.append(saved_losses)
    if last_round is not None:
        print(f"Resuming {spec.title} after round {last_round.index + 1}.", flush=True)
    rounds = cy.learn_in_rounds(
        spec.learner,
        agent,
        spec.plan.training_experiment,
        trial_count=spec.trial_count,
        round_count=spec.plan.config.train.rounds,
        sigma=spec.sigma,
        seed=spec.label.train_seed,
        report=report,
        resume=last_round,
        max_nudge=spec.plan.config.train.max_nudge,
    )
    for last_round in rounds:
        save_round(run_directory, spec.title, last_round, losses.get_curves())
    assert last_round is not None
    cy.save_trials(run_directory.path / "trials" / f"{spec.title}.npz", last_round.trials)
    return last_round.model


def _collect_random_trials(spec: TrainingSpec, run_directory: RunDirectory) -> cy.Trials:
    """Returns the leading trials of `train.data` or of the largest set that the run needs, which is saved once."""
    plan, trials, stem = spec.plan, spec.plan.given_trials, "given"
    if trials is None:
        count = spec.trial_count if spec.has_rounds else plan.trial_counts[-1]
        name = f"sigma{spec.sigma!r}" if plan.config.sensor else "random"
        stem = spec.title if spec.has_rounds else name + spec.seed_suffix
        max_nudge = plan.config.train.max_nudge
        trials = cy.collect_trials(count, plan.training_experiment, spec.sigma, max_nudge, spec.label.train_seed)
    if (path := run_directory.path / "trials" / f"{stem}.npz") not in run_directory.saved_trial_paths:
        cy.save_trials(path, trials)
        run_directory.saved_trial_paths.add(path)
    return trials.first(spec.trial_count)
