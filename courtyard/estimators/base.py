"""The base class of the built-in filters."""

from typing import Any, cast

import equinox as eqx

from courtyard._internal.arrays import Key
from courtyard.decision.estimation import run_filter
from courtyard.ball.sensor import Readings
from courtyard.protocols import Filter, Known


class CallableFilter(eqx.Module):
    """A `Filter` that can also be called as an `Estimator`, for example from inside another one."""

    def __call__(self, readings: Readings, known: Known, key: Key) -> Any:
        """Return the belief after the readings of a coasting ball."""
        return run_filter(cast(Filter, self), readings, known, key)
