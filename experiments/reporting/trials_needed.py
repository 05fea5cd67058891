"""The exchange rate: the real trials that each agent needs to reach a level of the objective."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from experiments.reporting.names import add_agent_names, add_sigma_to_names
from experiments.reporting.objective import RETURN, SUCCESS, get_objective
from experiments.reporting.text import format_paragraphs, format_table

TARGET_SUCCESS = 0.8
TARGET_RETURN_FRACTION = 0.9  # of the way from the return of random actions to the best measured


def format_exchange_rate(
    final: pd.DataFrame, environment: str, random_return: float, return_level: float | None
) -> str:
    """Tabulate the trials that each learned agent needs, if several trial counts were measured.

    Args:
        final: `Curves.final` of the runs in one environment.
        environment: Its name for the title, or "".
        random_return: The mean return of random actions there.
        return_level: The return to reach where there is no success; None for the default.
    """
    learned, objective, note = final[final.trials > 0], get_objective(final), ""
    if learned.trials.nunique() < 2:
        return ""
    suffix = f" with {environment}" if environment else ""
    if objective is SUCCESS:
        level, target = TARGET_SUCCESS, f"{100 * TARGET_SUCCESS:g} % success"
    elif return_level is not None:
        level, target = return_level, f"a return of {return_level:g}"
    elif (best := final.mean_return.max()) > random_return:
        level = random_return + TARGET_RETURN_FRACTION * (best - random_return)
        target = f"a return of {RETURN.format(level)}"
        note = (
            f" The level is {100 * TARGET_RETURN_FRACTION:g} % of the way from random actions "
            f"({RETURN.format(random_return)}) to the best of these runs ({RETURN.format(best)}). "
            "Set another with --return-level."
        )
    else:
        return format_paragraphs(f"No agent beats random actions{suffix}. For an exchange rate, set --return-level.")
    learned = add_sigma_to_names(add_agent_names(learned, exclude=["trials"])).sort_values("trials", kind="stable")
    rows = (
        [str(agent), estimate_trials_needed(group.trials.tolist(), group[objective.mean].tolist(), level)]
        for agent, group in learned.groupby("agent", sort=False)
    )
    return format_table(f"Real trials needed for {target}{suffix}", ["agent", "trials"], rows) + format_paragraphs(
        f"Interpolated between the measured trial counts, on a logarithmic scale.{note}"
    )


def estimate_trials_needed(trials: Sequence[int], means: Sequence[float], level: float) -> str:
    """Return the real trials at which the objective's `means` first reach `level`, interpolated in log(trials)."""
    reached = np.flatnonzero(np.asarray(means) >= level)
    if not len(reached):
        return f"> {trials[-1]:,}"
    if (index := int(reached[0])) == 0:
        return f"≤ {trials[0]:,}"
    bracket = slice(index - 1, index + 1)
    return f"{np.exp(np.interp(level, means[bracket], np.log(trials[bracket]))):,.0f}"
