"""The file names of a run directory, and its `record.json`."""

import json
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

lazy import jax

lazy from courtyard._internal.files import write_text
lazy from courtyard.errors import InputError

FORMAT_VERSION = 1
RECORD_FILE = "record.json"
CONFIG_FILE = "config.yaml"
COMMAND_FILE = "command.txt"
SUMMARY_FILE = "summary.txt"
RESULTS_FILE = "results.csv"
OUTCOMES_FILE = "outcomes.parquet"
PROGRESS_DIRECTORY = "progress"
USER_CODE_DIRECTORY = "user_code"

_PACKAGES = ("courtyard", "jax", "jaxlib", "numpy", "equinox", "optax", "hydra-core", "wandb", "pandas", "matplotlib")


def create_record() -> dict[str, Any]:
    """Returns the part of a new record that describes where and when the run started."""
    devices = jax.local_devices()
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {
        "format_version": FORMAT_VERSION,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions,
        "commit": _get_commit(),
        "device": {"platform": devices[0].platform, "kind": devices[0].device_kind, "count": len(devices)},
    }


def read_record(run_directory: Path) -> dict[str, Any]:
    """Returns the record of a run directory, or raises an `InputError` if it is missing, damaged or too new."""
    path = run_directory / RECORD_FILE
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version, _ = record["format_version"], record["settings"]
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{path} is missing or damaged, so this is not a usable run directory.") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{run_directory} has format version {version}; this release reads version {FORMAT_VERSION}.")
    return record


def write_record(run_directory: Path, record: dict[str, Any]) -> None:
    """Replaces the record atomically."""
    write_text(run_directory / RECORD_FILE, json.dumps(record, indent=1))


def _get_commit() -> str | None:
    """Returns Courtyard's commit, from its checkout or from the git URL that it was installed from."""
    root = Path(__file__).resolve().parents[2]
    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        if (root / ".git").exists():
            command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        origin = json.loads(metadata.distribution("courtyard").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
