"""Evaluate in chunks and save the progress, so that a killed run continues where it stopped.

`progress/outcomes-N.npz` holds the outcomes of consecutive launches from N on. `progress/tally.npz` holds the
accumulator. It is written after the outcomes that it counts.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

import courtyard as cy
from courtyard import evaluate_chunks
from courtyard._internal.files import read_arrays, write_arrays
from courtyard.evaluation.accumulator import Accumulator
from experiments.execution.run_directory import RunDirectory
from experiments.execution.run_record import PROGRESS_DIRECTORY
from experiments.execution.terminal import show_progress

SAVE_INTERVAL_SECONDS = 1.0
MAX_UNSAVED_LAUNCH_COUNT = 32_000  # bounds the outcomes held in memory
_ACCUMULATOR_FILE = "tally.npz"


def evaluate_resumably(
    settings: Sequence[cy.Setting],
    experiment: cy.Experiment,
    run_directory: RunDirectory,
    report_progress: Callable[[float], None],
) -> Accumulator:
    """Returns the totals over all launches, and leaves their outcomes for `read_saved_outcomes`."""
    directory = run_directory.path / PROGRESS_DIRECTORY
    accumulator = _read_accumulator(directory)
    saved_count = 0 if accumulator is None else int(accumulator.launches)
    if saved_count:
        print(f"Resuming after {saved_count:,} of {experiment.launches:,} launches.", flush=True)
    _repair_outcomes(settings, experiment, directory, saved_count)

    unsaved, save_time = [], time.monotonic()
    with show_progress("Evaluating", saved_count / experiment.launches) as update_bar:
        for totals, outcomes in evaluate_chunks(settings, experiment, saved_count):
            accumulator = totals if accumulator is None else accumulator.merge(totals)
            unsaved.append(outcomes)
            launch_count = int(accumulator.launches)
            update_bar(launch_count / experiment.launches)
            if time.monotonic() - save_time > SAVE_INTERVAL_SECONDS or launch_count >= min(
                saved_count + MAX_UNSAVED_LAUNCH_COUNT, experiment.launches
            ):
                run_directory.record_user_files()
                write_arrays(_get_outcomes_path(directory, saved_count), {"outcomes": np.hstack(unsaved)})
                write_arrays(directory / _ACCUMULATOR_FILE, accumulator._asdict())
                report_progress(launch_count / experiment.launches)
                saved_count, unsaved, save_time = launch_count, [], time.monotonic()
    assert accumulator is not None
    return accumulator


def read_saved_outcomes(run_directory: RunDirectory, launch_count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each saved range of launches: its first index, and its outcomes by setting and launch."""
    start = 0
    while start < launch_count:
        outcomes = _read_outcomes(run_directory.path / PROGRESS_DIRECTORY, start)
        yield start, outcomes
        start += outcomes.shape[1]


def _read_accumulator(directory: Path) -> Accumulator | None:
    path = directory / _ACCUMULATOR_FILE
    if not path.exists():
        return None
    try:
        return Accumulator(**read_arrays(path, "the run's progress"))
    except cy.InputError, TypeError:
        print(f"{path} is damaged. Evaluating from the first launch.", flush=True)
        return None


def _repair_outcomes(
    settings: Sequence[cy.Setting], experiment: cy.Experiment, directory: Path, saved_count: int
) -> None:
    """Deletes the outcomes that the accumulator does not count, and recomputes those that are missing or damaged."""
    starts = sorted(int(path.stem.removeprefix("outcomes-")) for path in directory.glob("outcomes-*.npz"))
    for start in starts:
        if start >= saved_count:
            _get_outcomes_path(directory, start).unlink()
    start = 0
    while start < saved_count:
        try:
            start += _read_outcomes(directory, start).shape[1]
        except cy.InputError, KeyError:
            stop = min(index for index in (*starts, saved_count) if index > start)
            path = _get_outcomes_path(directory, start)
            print(f"{path} is missing or damaged. Evaluating launches {start:,} to {stop - 1:,} again.", flush=True)
            for _, outcomes in evaluate_chunks(settings, experiment, start):
                write_arrays(_get_outcomes_path(directory, start), {"outcomes": outcomes[:, : stop - start]})
                start = min(start + outcomes.shape[1], stop)
                if start == stop:
                    break


def _read_outcomes(directory: Path, start: int) -> np.ndarray:
    return read_arrays(_get_outcomes_path(directory, start), "the run's progress")["outcomes"]


def _get_outcomes_path(directory: Path, start: int) -> Path:
    return directory / f"outcomes-{start}.npz"
