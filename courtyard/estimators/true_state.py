"""The experimental control that is shown the true state."""

from courtyard._internal.arrays import Tree
from courtyard.protocols import Privileged, Problem, Truth


def _get_true_state(truth: Truth, known: Problem) -> Tree:
    return truth.state


true_state = Privileged(_get_true_state)
"""The true state."""
