"""Restate the library's and pydantic's errors in terms of config keys."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from courtyard.errors import ArgumentError, InputError
from experiments.config.keys import flatten_config

_CONFIG_NAMES = {"trial_count": "train.trials"}


@contextmanager
def name_config_keys(section: Mapping[str, Any], prefix: str = "") -> Iterator[None]:
    """Replaces the Python argument that an `ArgumentError` names with its config key.

    Args:
        section: The part of the config that the arguments come from.
        prefix: The dotted key of `section`, with a trailing dot.
    """
    try:
        yield
    except ArgumentError as error:
        argument = _CONFIG_NAMES.get(error.argument, error.argument)
        keys = [key for key in flatten_config(section, prefix) if f".{key}".endswith(f".{argument}")]
        key = min(keys, key=lambda key: key.count("."), default=argument)
        raise ArgumentError(key, error.value, error.requirement) from None


def convert_validation_error(error: ValidationError) -> InputError:
    """Returns the first of pydantic's errors as one sentence that names the config key."""
    details = error.errors()[0]
    key = ".".join(part for part in details["loc"] if isinstance(part, str))
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, ArgumentError) and not cause.argument:
        return ArgumentError(key, cause.value, cause.requirement)
    if isinstance(cause, InputError):
        return cause
    if cause is not None:
        return ArgumentError(key, details["input"], str(cause))
    return InputError(f"{key}={details['input']!r} is not valid. {details['msg']}.")
