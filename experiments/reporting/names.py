"""Display names of columns, remedies and agents, shared by the summary, the figures and W&B."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from experiments.config.records import COMPONENT_GROUPS

REAL_SENSOR_SIGMA = 0.1

DISPLAY_NAMES = {
    "k": "planning budget K",
    "sigma": "sensor noise σ (m)",
    "trials": "real trials spent on learning",
    "horizon": "horizon (steps per plan)",
    "model_steps": "model steps per decision",
    "larger_search": "larger search",
    "longer_horizon": "longer horizon",
    "true_state": "true state",
    "true_world": "true world",
    "true_constants": "true constants",
    "real_miss": "real miss",
    "imagined_miss": "imagined miss",
    "real_return": "real return",
    "imagined_return": "imagined return",
}


def get_display_name(identifier: str) -> str:
    """Return the text that stands for a column or remedy in a title, a header or an axis label."""
    return DISPLAY_NAMES.get(identifier, identifier)


def add_agent_names(table: pd.DataFrame, exclude: Collection[str] = ()) -> pd.DataFrame:
    """Return `table` with the column `agent`: what distinguishes each row's agent from the others.

    A name never includes σ, K or the training seed. If no component differs, it names the estimator, or the
    learned component that replaces one.

    Args:
        table: Rows with the columns of `Label`. The text in an optional column `variant` ends each name.
        exclude: Which of `trials` and `horizon` to leave out of the names, because they are on an axis.
    """
    columns = [*COMPONENT_GROUPS, "trials", "horizon", *(["variant"] if "variant" in table else [])]
    agents = table[columns].drop_duplicates()
    varying = [column for column in ("trials", "horizon") if agents[column][agents[column] > 0].nunique() > 1]
    groups = [
        group for group in COMPONENT_GROUPS if agents[group].nunique() > 1 or (group == "model" and "trials" in varying)
    ]
    formats = {"trials": "{} trials", "horizon": "H={}"}

    def format_name(agent: dict[str, str]) -> str:
        counts = [formats[name].format(agent[name]) for name in varying if name not in exclude and agent[name]]
        shown = groups or ["model" if agent["estimator"] in ("learned", "raw_readings") else "estimator"]
        if agent["model"] == "none":  # the policy is what was learned
            shown = list(dict.fromkeys("planner" if group == "model" else group for group in shown))
        return " ".join(filter(None, [*(agent[group] for group in shown), *counts, agent.get("variant")]))

    agents = agents.assign(agent=[format_name(agent) for agent in agents.to_dict("records")])
    return table.drop(columns="agent", errors="ignore").merge(agents, how="left", on=columns)


def add_sigma_to_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` with σ after each name in `agent`, if it varies."""
    return rows.assign(agent=rows.agent + rows.sigma.map(" σ={:g}".format)) if rows.sigma.nunique() > 1 else rows


def is_environment_key(key: str) -> bool:
    """Return whether a config key selects the environment, as `environment.playground.name` does."""
    return re.fullmatch(r"environment(\.[^.]+\.name)?", key) is not None


def name_models(quality: pd.DataFrame) -> pd.Series:
    """Return a name for each row of model_quality.csv, which includes the distribution if the table has two."""
    has_several = "distribution" in quality and quality.distribution.nunique() > 1
    return quality.title + " on " + quality.distribution if has_several else quality.title


def get_featured_sigma(sigmas: Iterable[float]) -> float:
    """Return the σ to show where only one fits: the nearest to the real sensor's."""
    return min(sigmas, key=lambda sigma: abs(sigma - REAL_SENSOR_SIGMA))


def format_sigma(sigma: float) -> str:
    """Format σ, where NaN marks a setting that does not depend on it."""
    return "any" if pd.isna(sigma) else f"{sigma:g}"
