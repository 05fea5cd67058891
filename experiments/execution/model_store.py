"""The checkpoints of a run directory.

A finished training has `models/TITLE.npz` and `losses/TITLE.npz`. An unfinished training in rounds has
`progress/rounds/TITLE/INDEX/`. In both, the checkpoint is written last, so it marks the other files as complete.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import courtyard as cy
from courtyard._internal.files import read_arrays, write_arrays
from courtyard.collection.rounds import Round
from courtyard.training.trial_files import read_trials
from experiments.execution.run_directory import RunDirectory
from experiments.execution.run_record import PROGRESS_DIRECTORY

type LossCurves = dict[str, np.ndarray]


class LossHistory:
    """The losses that a learner has reported, by curve name."""

    def __init__(self) -> None:
        """Starts with no curves."""
        self._chunks: dict[str, list[np.ndarray]] = {}

    def append(self, losses: Any) -> None:
        """Appends an array of losses to the curve "loss", or a mapping of arrays to the curves that it names."""
        for name, values in (losses if isinstance(losses, Mapping) else {"loss": losses}).items():
            self._chunks.setdefault(str(name), []).append(np.asarray(values, np.float32).ravel())

    def get_curves(self) -> LossCurves:
        """Returns each whole curve."""
        return {name: np.concatenate(chunks) for name, chunks in self._chunks.items()}


def save_trained(
    run_directory: RunDirectory, title: str, trained: cy.Trained, losses: LossCurves, settings: dict[str, Any]
) -> None:
    """Saves a finished training. `settings` go into the checkpoint's header."""
    run_directory.record_user_files()
    write_arrays(run_directory.path / "losses" / f"{title}.npz", losses)
    cy.save_checkpoint(run_directory.path / "models" / f"{title}.npz", trained, settings)


def load_trained(
    run_directory: RunDirectory, title: str, learner: Any, experiment: cy.Experiment
) -> tuple[cy.Trained, LossCurves] | None:
    """Returns a finished training, or None if a file of it is missing or damaged."""
    with suppress(cy.InputError):
        losses = read_arrays(run_directory.path / "losses" / f"{title}.npz", "the losses")
        return cy.load_checkpoint(run_directory.path / "models" / f"{title}.npz").model(learner, experiment), losses
    return None


def save_round(run_directory: RunDirectory, title: str, finished: Round, losses: LossCurves) -> None:
    """Saves a finished round."""
    directory = _get_rounds_directory(run_directory, title) / str(finished.index)
    run_directory.record_user_files()
    cy.save_trials(directory / "trials.npz", finished.trials)
    write_arrays(directory / "losses.npz", losses)
    cy.save_checkpoint(directory / "model.npz", finished.model)


def load_last_round(
    run_directory: RunDirectory, title: str, learner: Any, experiment: cy.Experiment
) -> tuple[Round | None, LossCurves]:
    """Returns the last round whose files are intact, if any, and the losses up to it."""
    checkpoints = _get_rounds_directory(run_directory, title).glob("*/model.npz")
    for path in sorted(checkpoints, key=lambda path: int(path.parent.name), reverse=True):
        with suppress(cy.InputError):
            trials = read_trials(path.with_name("trials.npz"), experiment.create_problem())
            losses = read_arrays(path.with_name("losses.npz"), "the losses")
            return Round(int(path.parent.name), trials, cy.load_checkpoint(path).model(learner, experiment)), losses
    return None, {}


def _get_rounds_directory(run_directory: RunDirectory, title: str) -> Path:
    return run_directory.path / PROGRESS_DIRECTORY / "rounds" / title
