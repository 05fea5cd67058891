"""A run's identity: everything that decides its numbers. A run directory serves only the identity that it records."""

import os
import platform
import shlex
from collections.abc import Iterator
from importlib import metadata
from typing import Any

import jax

from experiments.config.keys import flatten_config
from experiments.config.records import COMPONENT_GROUPS, PROBLEM_GROUPS
from experiments.execution.user_files import SOURCE_DIRECTORIES, UserFiles, compute_digest

_KEYS_WITHOUT_EFFECT = ("wandb", "chunk", "compilation_cache")
_NUMERICAL_PACKAGES = ("jax", "jaxlib", "numpy", "equinox", "optax")
_JAX_FLAGS = (
    "jax_enable_x64",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
    "jax_random_seed_offset",
    "jax_disable_most_optimizations",
)
_XLA_FLAGS_WITHOUT_EFFECT = ("--xla_force_host_platform_device_count", "--xla_dump")
_MAX_LISTED_FILE_COUNT = 5


def compute_identity(config_values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Returns the settings, the numerical environment and Courtyard's code, as sections of `record.json`."""
    settings = {key: value for key, value in config_values.items() if key not in _KEYS_WITHOUT_EFFECT}
    return {
        "settings": {group: list(config_values[group]) for group in COMPONENT_GROUPS}
        | {key: value for key, value in flatten_config(settings).items() if not _is_builtin_target(key, value)}
        | {group: next(iter(config_values[group] or [None])) for group in PROBLEM_GROUPS},
        "environment": describe_environment(),
        "code": {
            path.relative_to(directory.parent).as_posix(): compute_digest(path)
            for directory in SOURCE_DIRECTORIES
            for path in sorted(directory.rglob("*.py"))
        },
    }


def describe_environment() -> dict[str, Any]:
    """Returns the versions and flags that affect numerical results."""
    xla_flags = shlex.split(os.environ.get("XLA_FLAGS", ""))
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{package: metadata.version(package) for package in _NUMERICAL_PACKAGES},
        **{flag.upper(): jax.config.values[flag] for flag in _JAX_FLAGS},
        "XLA_FLAGS": sorted(flag for flag in xla_flags if not flag.startswith(_XLA_FLAGS_WITHOUT_EFFECT)),
    }


def list_differences(record: dict[str, Any], identity: dict[str, Any], user_files: UserFiles) -> Iterator[str]:
    """Yields a phrase for each way in which this run differs from the one that `record` describes."""
    if "code" not in record:
        yield f"it was made by an earlier release of Courtyard ({record.get('versions', {}).get('courtyard')})"
        return
    for section in ("settings", "environment"):
        stored, current = record[section], identity[section]
        for key in _list_changed_keys(stored, current):
            yield f"{key} is {stored.get(key, 'absent')} there and {current.get(key, 'absent')} here"
    if names := _list_changed_keys(record["code"], identity["code"]):
        remainder = len(names) - _MAX_LISTED_FILE_COUNT
        listed = ", ".join(names[:_MAX_LISTED_FILE_COUNT]) + (f" and {remainder} more" if remainder > 0 else "")
        yield f"Courtyard's code has changed ({listed})"
    for name, stored_digest in record["user_files"].items():
        digest = compute_digest(user_files.find_file(name))
        if stored_digest not in (None, digest):
            yield f"{name} {'has changed' if digest else 'is missing'}"
    recorded_paths = set(map(user_files.find_file, record["user_files"]))
    for path, digest in list(user_files.digests.items()):
        if digest and path not in recorded_paths:
            yield f"{user_files.get_name(path)} is used here but not there"


def _list_changed_keys(stored: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Two NaNs count as equal."""
    pairs = {key: (stored.get(key, ...), current.get(key, ...)) for key in stored | current}
    return [key for key, (first, second) in pairs.items() if first != second and repr(first) != repr(second)]


def _is_builtin_target(key: str, value: Any) -> bool:
    """A built-in component is identified by its name, so that tables of different releases can be joined."""
    return key.endswith("._target_") and key.count(".") == 2 and str(value).startswith("courtyard.")
