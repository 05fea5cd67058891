"""The views of a results table that the summary, the figures and W&B share."""

from functools import cached_property

import numpy as np
import pandas as pd

from experiments.config.records import Label
from experiments.reporting.names import add_agent_names, format_sigma, get_featured_sigma
from experiments.reporting.objective import get_objective, has_values
from experiments.reporting.seeds import average_seeds


class Curves:
    """Results by agent, σ and budget, averaged over training seeds.

    Attributes:
        results: The rows of results.csv, one per training seed.
        table: Their means over seeds, with the display name `agent`.
        sigma: The σ to show where only one fits.
        objective: What the agents are compared on.
        is_courtyard: Whether σ and the misses apply.
        plan_name: The name, in figures and keys, of what a chosen plan is measured by.
        plan_columns: The columns of the imagined and the real value of a chosen plan.
    """

    def __init__(self, results: pd.DataFrame) -> None:
        """Name and average `results`, which has the columns of results.csv."""
        self.results = results
        self.table = add_agent_names(average_seeds(results))
        self.sigma = get_featured_sigma(results.sigma.unique())
        self.objective, self.is_courtyard = get_objective(results), has_values(results, "real_miss")
        self.plan_name = "miss" if self.is_courtyard else "plan_return"
        self.plan_columns = ["imagined_miss", "real_miss"] if self.is_courtyard else ["imagined_return", "real_return"]

    @cached_property
    def final(self) -> pd.DataFrame:
        """The rows at each agent's largest budget."""
        return select_largest_budget(self.table)

    @cached_property
    def featured(self) -> pd.DataFrame:
        """One row per agent: at its largest budget and at the featured σ."""
        return self.final[self.final.sigma == self.sigma]

    @cached_property
    def distinct(self) -> pd.DataFrame:
        """`table`, in which an agent whose results are identical at every σ appears once.

        Its σ is then NaN, as it is outside the courtyard. A plan's real return is kept only beside an imagined one.
        """
        table = self.table
        if not self.is_courtyard:
            return table.assign(sigma=np.nan, real_return=table.real_return.where(table.imagined_return.notna()))
        values = table.filter(["success", "real_miss", "imagined_miss", "claimed", "position_error"]).fillna(0)
        by_budget = values.groupby([table.agent, table.k], sort=False)
        is_constant = (by_budget.transform("min") == by_budget.transform("max")).all(axis=1)
        has_several_sigmas = table.groupby("agent").sigma.transform("nunique") > 1
        ignores_sigma = is_constant.groupby(table.agent).transform("all") & has_several_sigmas
        return table.assign(sigma=table.sigma.mask(ignores_sigma, np.nan)).drop_duplicates(["agent", "sigma", "k"])

    def format_sigma(self, template: str) -> str:
        """Fill `template` with the featured σ. Outside the courtyard, return an empty string."""
        return template.format(f"{self.sigma:g}") if self.is_courtyard else ""

    def format_sigma_column(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the cells of the column σ for `format_columns`. Outside the courtyard, there is none."""
        return {"σ": table.sigma.map(format_sigma)} if self.is_courtyard else {}

    def add_names(self, table: pd.DataFrame, suffix: str = "") -> pd.DataFrame:
        """Add the column `agent` + `suffix` to another table of this run, whose label columns end in `suffix`."""
        columns = [column for column in Label._fields if column not in ("sigma", "train_seed")]
        return table.merge(self.final[[*columns, "agent"]].drop_duplicates().add_suffix(suffix), how="left")

    def select_featured(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of another table of this run at the featured σ, with the column `agent`."""
        return self.add_names(table[table.sigma == self.sigma])


def select_largest_budget(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `table` at each agent's largest `k`."""
    return table[table.k == table.groupby("agent").k.transform("max")]
