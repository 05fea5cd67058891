"""Fields of an `equinox.Module` that validate their value under their own name."""

from collections.abc import Callable
from typing import Any

import equinox as eqx

from courtyard._internal.validation import validate_integer, validate_number


def create_option(default: Any, validate: Callable[[str, Any], Any], *, static: bool = False) -> Any:
    """Return a field whose value is `validate(name, value)`."""
    field: Any = eqx.field(default=default, static=static, converter=lambda value: validate(field.name, value))
    return field


def create_number_option(default: float, low: float, high: float, *, above: bool = False) -> Any:
    """Return a traced field for a number from `low` (excluded if `above`) to `high`."""
    return create_option(default, lambda name, value: validate_number(name, value, low, high, above=above))


def create_integer_option(default: int | None, low: int, high: int, *, optional: bool = False) -> Any:
    """Return a static field for an integer from `low` to `high`, or None if it is `optional`."""

    def validate(name: str, value: Any) -> int | None:
        return None if optional and value is None else validate_integer(name, value, low, high)

    return create_option(default, validate, static=True)
