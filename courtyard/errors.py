"""The exceptions that the library raises for input that it cannot use."""

from typing import Any


class InputError(ValueError):
    """An argument, file or component that cannot be used. The message names the cause."""


class ArgumentError(InputError):
    """An argument whose value is not allowed.

    Attributes:
        argument: The Python name of the argument. A caller may replace it, for example with a config key.
        value: The value that was given.
        requirement: What the value must be.
    """

    def __init__(self, argument: str, value: Any, requirement: str) -> None:
        super().__init__(argument, value, requirement)
        self.argument, self.value, self.requirement = argument, value, requirement

    def __str__(self) -> str:
        return f"{self.argument} must be {self.requirement}, not {self.value!r}."
