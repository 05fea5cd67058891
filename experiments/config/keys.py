"""Dotted config keys: list them, and name them in error messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any


def flatten_config(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns the leaves of a nested config by dotted key. A list is a leaf."""
    return {
        **(flatten_config(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
        for key, value in config.items()
    }


def format_unknown_name(kind: str, name: str, allowed_names: Iterable[str]) -> str:
    """Returns the error message for a setting or choice that does not exist, with the closest allowed name."""
    allowed = [allowed_name for allowed_name in allowed_names if not allowed_name.startswith("_")]
    last_part = name.rpartition(".")[2]
    matches = [match for match in get_close_matches(last_part, allowed, 1) if match != last_part]
    suggestion = f" Did you mean {matches[0]}?" if matches else ""
    return f"There is no {kind} {name!r}.{suggestion} Allowed: {', '.join(allowed) or 'none'}."
