"""What every setting of a run shares, whatever its environment."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import equinox as eqx

from courtyard._internal.arrays import Scalar
from courtyard._internal.options import create_integer_option
from courtyard._internal.rng import Draws, Seed, create_draws
from courtyard._internal.validation import MAX_LAUNCHES, is_list, validate_budgets, validate_seed
from courtyard.protocols import Problem


class BaseExperiment(eqx.Module):
    """The part of `Experiment` that the core sees."""

    launches: int = create_integer_option(60, 1, MAX_LAUNCHES)
    k: int | Sequence[int] = eqx.field(default=512, static=True)
    seed: Seed = eqx.field(default="lesson", static=True)

    if TYPE_CHECKING:  # the subclass defines the field, which follows its own

        @property
        def chunk(self) -> int | None:
            """The most launches per compiled call."""

    def __post_init__(self) -> None:
        budgets = validate_budgets(self.k)
        self.k = budgets if is_list(self.k) else budgets[-1]
        self.seed = validate_seed(self.seed)

    def resize(self, **sizes: Any) -> Self:
        """Return this experiment with other values of `launches`, `k` or `chunk`."""
        return replace(self, **sizes)

    @abstractmethod
    def create_problem(self, sigma: Scalar = 0.1) -> Problem:
        """Return the real problem, with `sigma` as its sensor's standard deviation."""

    @property
    @abstractmethod
    def evaluator(self) -> Any:
        """The `Evaluator` that suits the problem's schedule."""

    @property
    def budgets(self) -> tuple[int, ...]:
        """The budgets that are reported, in ascending order."""
        if not isinstance(self.k, int):
            return tuple(self.k)
        return _expand_budget(self.k) if self.evaluator.shares_budgets else (self.k,)

    @property
    def draws(self) -> Draws:
        """The random streams of the evaluation's launches."""
        return create_draws(self.seed)


_expand_budget = functools.lru_cache(validate_budgets)
