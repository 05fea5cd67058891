"""Summary sections with one row per agent."""

from typing import Any

import pandas as pd

from experiments.reporting.curves import select_largest_budget
from experiments.reporting.measurements import Measurements
from experiments.reporting.names import format_sigma, get_display_name
from experiments.reporting.text import format_interval, format_number, format_percent, format_table

MAX_EXPANDED_SETTINGS = 12  # up to this many settings, each shown budget has a row instead of a column


def format_success(measurements: Measurements) -> str:
    """Tabulate success with its interval over launches, and the misses."""
    table, is_control = measurements.curves.distinct, measurements.is_control
    final, launches = select_largest_budget(table), measurements.experiment.launches
    *smaller, largest = measurements.experiment.budgets
    if len(smaller) > 2 and not is_control:
        smaller = [k for k in (16, 128) if k in smaller] or [smaller[0], smaller[len(smaller) // 2]]
    if is_control or len(final) <= MAX_EXPANDED_SETTINGS:
        rows, unit = table[table.k.isin([*smaller, largest])], "episodes" if is_control else "launches"
        title = f"Success in % (95 % interval) over {launches:,} {unit}; misses in metres"
        budgets, success_header = {"K": rows.k.map(str)}, "success"
    else:
        rows, success_header = final, f"K={largest}"
        title = f"Success in % over {launches:,} launches. At K={largest}: 95 % interval, misses in metres"
        budgets = {f"K={k}": table.success[table.k == k].map(format_percent) for k in smaller}
    columns: dict[str, Any] = {
        "agent": rows.agent.mask(rows.agent == rows.agent.shift(), ""),
        "σ": rows.sigma.map(format_sigma),
        **budgets,
        success_header: map(format_interval, rows.success, rows.success_low, rows.success_high, strict=True),
    }
    if is_control:
        columns["steps"] = [format_number(steps, ".1f") for steps in rows.mean_steps]
        columns["model\nsteps"] = [format_number(steps, ",.0f") for steps in rows.model_steps]
    else:
        columns["claimed"] = rows.claimed.map(format_percent)
    columns["imagined\nmiss"] = rows.imagined_miss.map(format_number)
    columns["real\nmiss"] = rows.real_miss.map(format_number)
    return format_table(title, list(columns), zip(*columns.values(), strict=True))


def format_ranking(measurements: Measurements) -> str:
    """Rank the agents, each with its paired lead over the next."""
    curves = measurements.curves
    ranked = curves.featured.sort_values("success", ascending=False, kind="stable")
    if len(ranked) < 2:
        return ""
    pairs = measurements.tables["comparisons"]
    pairs = pairs[(pairs.sigma_a == curves.sigma) & (pairs.sigma_b == curves.sigma)]
    pairs = curves.add_names(curves.add_names(pairs, "_a"), "_b")[["agent_a", "agent_b", "difference", "low", "high"]]
    mirrored = pairs.assign(
        agent_a=pairs.agent_b, agent_b=pairs.agent_a, difference=-pairs.difference, low=-pairs.high, high=-pairs.low
    )
    leads = pd.concat([pairs, mirrored]).groupby(["agent_a", "agent_b"]).mean()  # over the pairs of training seeds

    def format_lead(agent: str, other_agent: str) -> str:
        difference, low, high = leads.loc[agent, other_agent]
        return format_interval(difference, low, high, sign="+")

    rows = (
        [agent, format_percent(success), format_lead(agent, next_agent) if next_agent else ""]
        for agent, success, next_agent in zip(ranked.agent, ranked.success, [*ranked.agent[1:], None], strict=True)
    )
    headers = ["agent", "success", "lead over the next (paired interval)"]
    return format_table(f"Ranking at σ={curves.sigma:g}, in %", headers, rows)


def format_belief_errors(measurements: Measurements) -> str:
    """Tabulate the accuracy and the calibration of each agent's belief."""
    columns = ["position_error", "velocity_error", "coverage"]
    table = measurements.curves.featured.set_index("agent")[columns].dropna(how="all")
    rows = [
        [agent, format_number(position, ".3f"), format_number(velocity, ".3f"), format_percent(coverage)]
        for agent, position, velocity, coverage in table.itertuples()
    ]
    headers = ["agent", "position\nerror (m)", "velocity\nerror (m/s)", "truth in 95 %\nregion (%)"]
    return format_table(f"Beliefs at σ={measurements.curves.sigma:g}", headers, rows) if rows else ""


def format_diagnosis(measurements: Measurements) -> str:
    """Tabulate the success that each remedy regains."""
    if (table := measurements.remedies) is None:
        return ""
    remedies = [
        f"K={row.k}" if row.remedy == "larger_search" else get_display_name(row.remedy).replace(" ", "\n")
        for row in table.drop_duplicates("remedy").itertuples()
    ]
    rows = (
        [str(agent), format_percent(group.success.iloc[0]), *(format_percent(gain, "+") for gain in group.gain)]
        for agent, group in table.groupby("agent", sort=False)
    )
    sample = f"{table.launches.iloc[0]:,} {'episodes' if measurements.is_control else 'launches'}"
    title = f"Where the success went at σ={measurements.curves.sigma:g}: points regained, on {sample}"
    return format_table(title, ["agent", "success", *remedies], rows)


def format_nonfinite_warning(measurements: Measurements) -> str:
    """Warn of agents whose predictions were not finite. An agent without a model predicts nothing."""
    fractions = measurements.curves.final.groupby("agent", sort=False).unimagined.max()
    rows = [[str(agent), f"{100 * fraction:.3g}"] for agent, fraction in fractions[fractions > 0].items()]
    title = "WARNING: these agents imagined no finite ending. Does an estimator or model return NaN?"
    return format_table(title, ["agent", "% of launches"], rows) if rows else ""
