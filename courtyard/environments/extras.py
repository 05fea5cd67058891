"""The import of an optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager

from courtyard.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Return a context in which a missing module raises an error with the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"The module {error.name} is not installed. In Courtyard's source directory, run: pip install '.[{extra}]'"
        ) from error
