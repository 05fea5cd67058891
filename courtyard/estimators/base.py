"""The base class of the built-in filters."""

from typing import Any

import equinox as eqx

from courtyard._internal.arrays import Key, Tree
from courtyard.decision.observer import Observer
from courtyard.protocols import Problem


class CallableFilter(eqx.Module):
    """A `Filter` that can also be called as an `Estimator`, for example from inside another one."""

    def __call__(self, readings: Tree, known: Problem, key: Key) -> Any:
        """Return the belief after `readings`, with no action between them."""
        component = known.specialize(self)
        return component.get_belief(Observer(component).start(readings, known, key), known, key)
