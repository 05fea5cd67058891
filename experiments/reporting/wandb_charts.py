"""The charts of a W&B run. Each becomes one series per line, and one interactive chart per metric."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from experiments.config.records import COMPONENT_GROUPS
from experiments.reporting.curves import Curves
from experiments.reporting.names import add_agent_names, format_sigma, name_models


class Chart(NamedTuple):
    """Each of `metrics` against the column `x`, with one line per value of the column `line`.

    A metric without values is not logged.
    """

    x: str
    metrics: Sequence[str]
    rows: pd.DataFrame


def list_charts(curves: Curves, tables: Mapping[str, pd.DataFrame]) -> Iterator[Chart]:
    """Yield the charts of a run. Add a new chart here."""
    table, final, is_control = curves.table, curves.final, "plan_error" in tables
    objective = curves.objective.mean
    metrics = list(dict.fromkeys([objective, *([] if curves.is_courtyard else ["mean_return"]), *curves.plan_columns]))
    steps = ["mean_steps", "model_steps"] if is_control else []
    seeds = ["seed_low", "seed_high"] if table.seed_count.max() > 1 else []
    yield Chart("k", [*metrics, *steps, *seeds], name_lines(table, table.agent, curves))
    if curves.is_courtyard:
        beliefs = "claimed", "coverage", "position_error", "velocity_error"
        yield Chart("sigma", [*metrics, *beliefs], final.assign(line=final.agent))
    if len(learned := final[final.trials > 0]):
        components = learned[list(COMPONENT_GROUPS)].agg(" ".join, axis=1)
        horizons = learned.horizon.map(" H={}".format) if learned.horizon.nunique() > 1 else ""
        yield Chart("trials", [objective, *seeds], name_lines(learned, components + horizons, curves))
    if is_control:
        planned = add_agent_names(final, exclude=["horizon"])
        yield Chart(
            "horizon", [objective, "mean_steps"], name_lines(planned, planned.agent, curves).query("horizon > 0")
        )
        rows = planned if table.k.nunique() == 1 else table
        yield Chart("model_steps", [objective], name_lines(rows, rows.agent, curves).query("model_steps > 0"))
    if len(errors := tables.get("plan_error", pd.DataFrame())):
        errors = (
            curves.add_names(errors).groupby(["agent", "sigma", "plan_step"], sort=False, as_index=False).error.mean()
        )
        yield Chart("plan_step", ["error"], name_lines(errors, errors.agent, curves))
    if (quality := tables.get("model_quality")) is not None:
        rows = quality.assign(line=name_models(quality), horizon=quality.step, error=quality.mean_error)
        yield Chart("horizon", ["error", "median_error", "p90_error"], rows)


def name_lines(rows: pd.DataFrame, names: pd.Series, curves: Curves) -> pd.DataFrame:
    """Return `rows` with the column `line`: each of `names`, followed in the courtyard by its σ."""
    suffixes = {sigma: f" sigma={format_sigma(sigma)}" * curves.is_courtyard for sigma in set(rows.sigma)}
    return rows.assign(line=names + rows.sigma.map(suffixes))
