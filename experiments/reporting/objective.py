"""What settings are compared on: success, or the return where the environment defines none."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from courtyard.evaluation.statistics import Difference, compare, compare_returns
from experiments.reporting.text import format_percent, format_significant


class Objective(NamedTuple):
    """The columns of an objective, and how it is shown.

    Attributes:
        name: Its name in text and in file names, and its column in outcomes.parquet.
        mean: Its column in results.csv.
        low: The column of the lower end of its interval over launches.
        high: The column of the upper end.
        limits: The range of its values.
        scale: The factor from a stored value to a plotted one.
        unit: The unit of a scaled value, or "".
        difference_unit: The unit of a difference between two scaled values.
        steps_label: What the column `mean_steps` means with it.
        format: Formats a stored value. A second argument "+" always shows the sign.
        compare: Returns the paired difference of two arrays with one value per launch.
    """

    name: str
    mean: str
    low: str
    high: str
    limits: tuple[float, float]
    scale: float
    unit: str
    difference_unit: str
    steps_label: str
    format: Callable[..., str]
    compare: Callable[[Any, Any], Difference]

    @property
    def columns(self) -> list[str]:
        """The columns of its mean and its interval."""
        return [self.mean, self.low, self.high]

    @property
    def label(self) -> str:
        """The label of an axis."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def title(self) -> str:
        """Its name and unit in the title of a table."""
        return f"{self.name} in {self.unit}" if self.unit else self.name

    def format_interval(self, value: float, low: float, high: float, sign: str = "") -> str:
        """Format a value and its interval."""
        return f"{self.format(value, sign)} ({self.format(low, sign)}, {self.format(high, sign)})"

    def format_intervals(self, table: pd.DataFrame) -> list[str]:
        """Format the mean and the interval over launches in each row of `table`."""
        return [self.format_interval(*values) for values in table[self.columns].to_numpy()]


SUCCESS = Objective(
    "success", "success", "success_low", "success_high", (0, 1), 100, "%", "points", "steps to the goal",
    format_percent, compare,
)  # fmt: skip
RETURN = Objective(
    "return", "mean_return", "return_low", "return_high", (-math.inf, math.inf), 1, "", "return", "steps per episode",
    format_significant, compare_returns,
)  # fmt: skip
OBJECTIVES = {objective.name: objective for objective in (SUCCESS, RETURN)}


def get_objective(table: pd.DataFrame) -> Objective:
    """Return the objective of a table that has the column of its mean."""
    return SUCCESS if has_values(table, SUCCESS.mean) else RETURN


def has_values(table: pd.DataFrame, column: str) -> bool:
    """Return whether `column` applies to any row. The tables of earlier releases lack some columns."""
    return column in table and bool(table[column].notna().any())
