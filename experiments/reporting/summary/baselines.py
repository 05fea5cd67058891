"""The summary section on approaches that use no model."""

from typing import Any

import pandas as pd

from courtyard import economics
from courtyard.ball.nudge.baselines import MAX_BASELINE_TRIALS
from experiments.reporting.measurements import Measurements
from experiments.reporting.objective import get_objective
from experiments.reporting.tables import CONFIDENCE
from experiments.reporting.text import format_columns, format_number, format_paragraphs, format_percent, format_table


def format_baselines(measurements: Measurements) -> str:
    """Tabulate the baselines of the run's task."""
    table = measurements.tables["baselines"]
    if "real_trials" in table:
        return _format_real_trials(table)
    return _format_control_baselines(table, keep_empty=measurements.curves.is_courtyard)


def _format_control_baselines(table: pd.DataFrame, keep_empty: bool) -> str:
    objective = get_objective(table)
    columns = {
        "actions": table.approach,
        objective.name: objective.format_intervals(table),
        "steps": [format_number(steps, ".1f") for steps in table.mean_steps],
    }
    title = f"Baselines: {objective.title} (95 % interval) over {table.launches.iloc[0]:,} episodes"
    return format_columns(title, columns, keep_empty)


def _format_real_trials(table: pd.DataFrame) -> str:
    p = table.p.iloc[0]
    rows = [[row.approach + " (computed)" * row.computed, *_format_costs(row)] for row in table.itertuples()]
    if p > 0:
        verdict = _format_verdict(table[table.computed].iloc[0])
    else:
        rows.append(["planning", "not reached", "", "", ""])
        verdict = f"The K for {100 * CONFIDENCE:g} % and the break-even cost ratio are not reached."
    title = f"Real trials per launch, on {table.launches.iloc[0]:,} launches (at most {MAX_BASELINE_TRIALS:,} each)"
    headers = ["approach", "mean", "median", "imagined", "unsolved %"]
    return format_table(title, headers, rows) + format_paragraphs(
        f"A random nudge wins {100 * p:.2f} % of the time. {verdict}"
    )


def _format_costs(row: Any) -> list[str]:
    if row.success == 0 and row.real_trials > 0:
        return ["not reached", "", "", "100.0"]
    bound = "≥ " if row.real_trials > 1 and row.unsolved > 0 else ""
    trials = f"{bound}{row.real_trials:.1f}", f"{row.median_real_trials:g}", f"{row.imagined_trials:,.0f}"
    return [*trials, format_percent(row.unsolved)]


def _format_verdict(planning: pd.Series) -> str:
    k, p = planning.imagined_trials, planning.p
    verdict = (
        f"If every launch had that chance, K={k:,.0f} would win {100 * CONFIDENCE:g} % with an exact state and model. "
        f"Measured, K={min(k, MAX_BASELINE_TRIALS):,.0f} wins {format_percent(planning.measured_success)} %."
    )
    if p == 1:
        return verdict
    ratio = economics.break_even(k, p)
    return (
        f"{verdict} By the formula, planning beats blind search once a real trial costs more than {ratio:.1f} "
        "imagined ones."
    )
