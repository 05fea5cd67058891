"""The views of a results table that the summary, the figures and W&B share."""

from functools import cached_property

import numpy as np
import pandas as pd

from experiments.config.records import Label
from experiments.reporting.names import add_agent_names, get_featured_sigma
from experiments.reporting.seeds import average_seeds


class Curves:
    """Results by agent, σ and budget, averaged over training seeds.

    Attributes:
        results: The rows of results.csv, one per training seed.
        table: Their means over seeds, with the display name `agent`.
        sigma: The σ to show where only one fits.
    """

    def __init__(self, results: pd.DataFrame) -> None:
        """Name and average `results`, which has the columns of results.csv."""
        self.results = results
        self.table = add_agent_names(average_seeds(results))
        self.sigma = get_featured_sigma(results.sigma.unique())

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
        """`table`, in which an agent whose results are identical at every σ appears once, with σ = NaN."""
        table = self.table
        values = table.filter(["success", "real_miss", "imagined_miss", "claimed", "position_error"]).fillna(0)
        by_budget = values.groupby([table.agent, table.k], sort=False)
        is_constant = (by_budget.transform("min") == by_budget.transform("max")).all(axis=1)
        has_several_sigmas = table.groupby("agent").sigma.transform("nunique") > 1
        ignores_sigma = is_constant.groupby(table.agent).transform("all") & has_several_sigmas
        return table.assign(sigma=table.sigma.mask(ignores_sigma, np.nan)).drop_duplicates(["agent", "sigma", "k"])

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
