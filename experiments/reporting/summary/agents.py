"""Summary sections with one row per agent."""

from collections.abc import Iterable
from itertools import pairwise, starmap

import pandas as pd

from experiments.reporting.curves import select_largest_budget
from experiments.reporting.measurements import Measurements
from experiments.reporting.names import get_display_name
from experiments.reporting.text import format_columns, format_number, format_percent, format_significant, format_table

MAX_EXPANDED_SETTINGS = 12  # up to this many settings, each shown budget has a row instead of a column


def format_results(measurements: Measurements) -> str:
    """Tabulate the objective with its interval over launches, and the imagined and real value of the chosen plans."""
    curves, is_control = measurements.curves, measurements.is_control
    table, objective, final = curves.distinct, curves.objective, select_largest_budget(curves.distinct)
    name, sample = objective.title.capitalize(), measurements.format_launch_count(measurements.experiment.launches)
    note = "misses in metres" if curves.is_courtyard else "imagined and real: per plan"
    *smaller, largest = measurements.experiment.budgets
    if len(smaller) > 2 and not is_control:
        smaller = [k for k in (16, 128) if k in smaller] or [smaller[0], smaller[len(smaller) // 2]]
    if is_control or len(final) <= MAX_EXPANDED_SETTINGS:
        rows, header = table[table.k.isin([*smaller, largest])], objective.name
        title, budgets = f"{name} (95 % interval) over {sample}", {"K": rows.k.map(str)}
        title += f"; {note}" * bool(rows[curves.plan_columns].notna().any(axis=None))
    else:
        rows, header = final, f"K={largest}"
        title = f"{name} over {sample}. At K={largest}: 95 % interval, {note}"
        budgets = {f"K={k}": table[objective.mean][table.k == k].map(objective.format) for k in smaller}
    columns: dict[str, Iterable[str]] = {
        "agent": rows.agent.mask(rows.agent == rows.agent.shift(), ""),
        **curves.format_sigma_column(rows),
        **budgets,
        header: objective.format_intervals(rows),
    }
    if not curves.is_courtyard:
        columns.setdefault("return", rows.mean_return.map(format_significant))
    if is_control:
        columns["steps"] = [format_number(steps, ".1f") for steps in rows.mean_steps]
        columns["model\nsteps"] = [format_number(steps, ",.0f") for steps in rows.model_steps]
    else:
        columns["claimed"] = rows.claimed.map(format_percent)
    for column in curves.plan_columns:
        columns[column.replace("_", "\n")] = rows[column].map(
            format_number if curves.is_courtyard else format_significant
        )
    return format_columns(title, columns, keep_empty=curves.is_courtyard)


def format_ranking(measurements: Measurements) -> str:
    """Rank the agents, each with its paired lead over the next."""
    curves, objective = measurements.curves, measurements.curves.objective
    ranked = curves.featured.sort_values(objective.mean, ascending=False, kind="stable")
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
        return objective.format_interval(difference, low, high, sign="+")

    columns = {
        "agent": ranked.agent,
        objective.name: ranked[objective.mean].map(objective.format),
        "lead over the next (paired interval)": [*starmap(format_lead, pairwise(ranked.agent)), ""],
    }
    unit = f", in {objective.unit}" if objective.unit else ""
    return format_columns(f"Ranking{curves.format_sigma(' at σ={}')}{unit}", columns)


def format_belief_errors(measurements: Measurements) -> str:
    """Tabulate the accuracy and the calibration of each agent's belief."""
    rows = measurements.curves.featured.dropna(subset=["position_error", "velocity_error", "coverage"], how="all")
    columns = {
        "agent": rows.agent,
        "position\nerror (m)": [format_number(error, ".3f") for error in rows.position_error],
        "velocity\nerror (m/s)": [format_number(error, ".3f") for error in rows.velocity_error],
        "truth in 95 %\nregion (%)": rows.coverage.map(format_percent),
    }
    if rows.constants_coverage.notna().any():
        columns["constants in 95 %\nregion (%)"] = rows.constants_coverage.map(format_percent)
    title = f"Beliefs{measurements.curves.format_sigma(' at σ={}')}"
    return format_columns(title, columns, keep_empty=measurements.curves.is_courtyard) if len(rows) else ""


def format_diagnosis(measurements: Measurements) -> str:
    """Tabulate how much of the objective each remedy regains."""
    if (table := measurements.remedies) is None:
        return ""
    curves, objective = measurements.curves, measurements.curves.objective
    remedies = [
        f"K={row.k}" if row.remedy == "larger_search" else get_display_name(row.remedy).replace(" ", "\n")
        for row in table.drop_duplicates("remedy").itertuples()
    ]
    rows = (
        [
            str(agent),
            objective.format(group[objective.mean].iloc[0]),
            *(objective.format(gain, "+") for gain in group.gain),
        ]
        for agent, group in table.groupby("agent", sort=False)
    )
    title = (
        f"Where the {objective.name} went{curves.format_sigma(' at σ={}')}: {objective.difference_unit} regained, "
        f"on {measurements.format_launch_count(table.launches.iloc[0])}"
    )
    return format_table(title, ["agent", objective.name, *remedies], rows)


def format_nonfinite_warning(measurements: Measurements) -> str:
    """Warn of agents whose predictions or costs were not finite, at any budget."""
    fractions = measurements.curves.table.groupby("agent", sort=False).unimagined.max()
    rows = [[str(agent), f"{100 * fraction:.3g}"] for agent, fraction in fractions[fractions > 0].items()]
    title = (
        "WARNING: these agents imagined no finite ending for their choice, or a candidate's cost was NaN. "
        "Does an estimator, model or score return NaN?"
    )
    header = "% of checked plans" if measurements.is_control else "% of launches"
    return format_table(title, ["agent", header], rows) if rows else ""
