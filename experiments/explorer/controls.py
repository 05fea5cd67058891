"""The explorer's controls. The page builds its inputs from these records, and the server validates against them."""

from collections.abc import Sequence
from dataclasses import dataclass

from courtyard import InputError


@dataclass(frozen=True)
class Choice:
    """A selection among `options`."""

    name: str
    label: str
    hint: str
    default: str
    options: Sequence[str]

    def parse_value(self, text: str) -> str:
        """Return `text` if it is one of the options."""
        if text not in self.options:
            raise InputError(f"{self.name} must be one of {', '.join(self.options)}, not {text!r}.")
        return text


@dataclass(frozen=True)
class Number:
    """A slider over `stops`, beside a box that takes any number in their range. `step` is the box's increment."""

    name: str
    label: str
    hint: str
    default: float
    stops: Sequence[float]
    step: float = 1

    def parse_value(self, text: str) -> float:
        """Return `text` as a number in the range of the stops; as an integer if `step` is 1."""
        low, high = self.stops[0], self.stops[-1]
        try:
            if low <= (value := int(text) if self.step == 1 else float(text)) <= high:
                return value
        except ValueError:
            pass
        kind = "an integer" if self.step == 1 else "a number"
        raise InputError(f"{self.name} must be {kind} from {low:g} to {high:g}, not {text!r}.")
