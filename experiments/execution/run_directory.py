"""A run directory belongs to one run identity. Opening it starts that run, resumes it, or refuses."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from courtyard import InputError
from courtyard._internal.files import open_atomically, write_text
from experiments.config.records import SettingDifference
from experiments.execution import run_record as files
from experiments.execution.identity import compute_identity, list_differences
from experiments.execution.lock import lock_run_directory
from experiments.execution.stored_tables import count_table_lines, validate_tables
from experiments.execution.user_files import UserFiles

# A directory that has none of these holds no work, so another run may take it over.
_WORK_PATTERNS = (
    files.RESULTS_FILE,
    files.OUTCOMES_FILE,
    "models/*.npz",
    "progress/rounds/*/*/model.npz",
    "progress/tally.npz",
)
_SUBDIRECTORIES = (files.PROGRESS_DIRECTORY, files.USER_CODE_DIRECTORY, "models", "losses", "trials", "figures")
_RESERVED_PATTERNS = (
    *_WORK_PATTERNS,
    *_SUBDIRECTORIES,
    files.SUMMARY_FILE,
    files.CONFIG_FILE,
    files.COMMAND_FILE,
    "*.csv",
)


@dataclass(frozen=True)
class Invocation:
    """How a run was started.

    Attributes:
        command: The command line, for a shell.
        overrides: The job's own overrides. In a sweep they hold one value of each swept key.
        config_files: The user's selected config files, by path relative to their config directory.
    """

    command: str
    overrides: list[str]
    config_files: dict[str, Path]


class RunDirectory:
    """A locked directory whose record matches this run."""

    def __init__(self, path: Path, record: dict[str, Any], user_files: UserFiles) -> None:
        """Wraps a directory that `open_run_directory` has locked."""
        self.path, self._record, self._user_files = path, record, user_files
        self.saved_trial_paths: set[Path] = set()

    def record_user_files(self) -> None:
        """Adds the files first used since the last call. Call it before saving anything computed from them."""
        new_digests = {}
        for path, digest in list(self._user_files.digests.items()):
            name = self._user_files.get_name(path)
            if self._record["user_files"].get(name, ...) != digest:
                new_digests[name] = digest
                if digest and path.suffix == ".py":
                    _copy_file(path, self.path / files.USER_CODE_DIRECTORY / name.lstrip("/"))
        if new_digests:
            self._record["user_files"] |= new_digests
            files.write_record(self.path, self._record)

    def record_training_differences(self, group: str, differences: tuple[SettingDifference, ...] | None) -> None:
        """Records the settings that differ from the training of `group`. None means that they are unknown."""
        entries = None if differences is None else [difference._asdict() for difference in differences]
        self._record.setdefault("training_differences", {})[group] = entries
        files.write_record(self.path, self._record)

    def read_summary(self) -> str | None:
        """Returns the summary if the run has finished and its tables are intact, else None."""
        path = self.path / files.SUMMARY_FILE
        if not path.exists():
            return None
        try:
            validate_tables(self.path)
        except InputError as error:
            print(f"{error} Evaluating again.")
            path.unlink()
            return None
        return path.read_text(encoding="utf-8")

    def mark_finished(self, summary: str) -> None:
        """Writes the summary, which marks a finished run, and deletes the progress."""
        self.record_user_files()
        files.write_record(self.path, self._record | {"table_lines": count_table_lines(self.path)})
        write_text(self.path / files.SUMMARY_FILE, summary)
        shutil.rmtree(self.path / files.PROGRESS_DIRECTORY)


@contextmanager
def open_run_directory(
    path: Path, config_values: dict[str, Any], user_files: UserFiles, invocation: Invocation
) -> Iterator[RunDirectory]:
    """Locks a new directory or one of the same run. A refusal names each difference and changes nothing."""
    identity = compute_identity(config_values)
    _read_matching_record(path, identity, user_files)  # before the lock file is created
    with lock_run_directory(path):
        record = _read_matching_record(path, identity, user_files)
        if record is None:
            for name in (files.PROGRESS_DIRECTORY, files.USER_CODE_DIRECTORY):
                shutil.rmtree(path / name, ignore_errors=True)
            record = files.create_record() | {"overrides": invocation.overrides, **identity, "user_files": {}}
            files.write_record(path, record)
            write_text(
                path / files.CONFIG_FILE, yaml.safe_dump(config_values, sort_keys=False, default_flow_style=None)
            )
            write_text(path / files.COMMAND_FILE, f"{invocation.command}\n")
            for name, config_file in invocation.config_files.items():
                _copy_file(config_file, path / files.USER_CODE_DIRECTORY / name)
        run_directory = RunDirectory(path, record, user_files)
        run_directory.record_user_files()
        yield run_directory


def _read_matching_record(path: Path, identity: dict[str, Any], user_files: UserFiles) -> dict[str, Any] | None:
    """Returns the record if the directory holds this run's work, and None if it holds no work."""
    advice = "Nothing was changed. Choose another hydra.run.dir."
    if not (path / files.RECORD_FILE).exists():
        for found in (*path.glob(pattern) for pattern in _RESERVED_PATTERNS):
            raise InputError(f"{path} already holds {found.relative_to(path)}, which is not this run's. {advice}")
        return None
    record = files.read_record(path)
    if not any(any(path.glob(pattern)) for pattern in (*_WORK_PATTERNS, files.SUMMARY_FILE)):
        return None
    if differences := list(list_differences(record, identity, user_files)):
        raise InputError(f"{path} holds a different run: {'; '.join(differences)}. {advice}")
    return record


def _copy_file(source: Path, destination: Path) -> None:
    with open_atomically(destination) as file:
        file.write(source.read_bytes())
