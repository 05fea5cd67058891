"""Summary sections on learned agents."""

import json

from experiments.config.records import TrainingRecord
from experiments.reporting.curves import select_largest_budget
from experiments.reporting.measurements import Measurements
from experiments.reporting.names import name_models
from experiments.reporting.text import format_columns, format_number, format_paragraphs, format_percent, format_table


def format_seeds(measurements: Measurements) -> str:
    """Give the interval over training seeds, or say that there is only one seed."""
    final, objective = select_largest_budget(measurements.curves.distinct), measurements.curves.objective
    several, single = final[final.seed_count > 1], final[final.seed_count == 1]
    text = ""
    if len(several):
        intervals = several[[objective.mean, "seed_low", "seed_high"]].to_numpy()
        columns = {
            "agent": several.agent,
            **measurements.curves.format_sigma_column(several),
            "seeds": several.seed_count.map(str),
            objective.name: [objective.format_interval(*values) for values in intervals],
        }
        title = f"Mean {objective.title} at K={final.k.max()} (95 % interval over training seeds)"
        text += format_columns(title, columns)
    if len(single):
        subject = ", ".join(single.agent.unique()) if len(several) else "Each learned result"
        text += format_paragraphs(
            f"{subject} rests on one training seed: its interval covers launches, not training. "
            "Set 'train.seed=[0,1,2]' for an interval over seeds."
        )
    return text


def format_model_quality(measurements: Measurements) -> str:
    """Give each learned model's held-out errors at its last predicted step."""
    if (table := measurements.tables.get("model_quality")) is None:
        return ""
    quantities = ["in metres" if name == "position" else f"of the {name}" for name in table.quantity]
    table, distinct_quantities = table.assign(model=name_models(table)), list(dict.fromkeys(quantities))
    if len(distinct_quantities) > 1:
        table["model"] += " (" + table.quantity + ")"
    rows = (
        [
            row.model,
            str(row.step),
            format_number(row.median_error, ".3f"),
            format_number(row.p90_error, ".3f"),
            format_percent(row.coverage),
            format_number(row.log_likelihood),
        ]
        for row in table.drop_duplicates("model", keep="last").itertuples()
    )
    headers = ["model", "step", "median\nerror", "90th\npercentile", "truth in 95 %\nregion (%)", "log-\nlikelihood"]
    return format_table(f"Model quality on held-out trials; errors {' or '.join(distinct_quantities)}", headers, rows)


def format_training(measurements: Measurements) -> str:
    """Say how many real trials each learner spent, and what its agent was given."""
    records_by_learner: dict[tuple[str, tuple[str, ...]], list[TrainingRecord]] = {}
    for record in measurements.training_records:
        records_by_learner.setdefault((record.name, record.given), []).append(record)
    paragraphs = []
    for (name, given), records in records_by_learner.items():
        counts = " or ".join(f"{count:,}" for count in sorted({record.trials for record in records}))
        cost = f"first spent {counts} real trials on learning"
        if not measurements.spends_real_trials(records[0]):
            cost = "learned inside its model, on no further real trials"
        paragraphs.append(f"{name} {cost}. Given: {'; '.join(given) or 'no true state and no physical constant'}.")
    paragraphs += [_format_differences(record) for record in measurements.training_records if record.differences != ()]
    return format_paragraphs(*dict.fromkeys(paragraphs))


def _format_differences(record: TrainingRecord) -> str:
    if record.differences is None:
        return f"{record.group}=saved records no training settings, so they could not be compared with this run's."
    phrases = (
        f"{key} was {json.dumps(training_value)} and is {json.dumps(run_value)} here"
        for key, training_value, run_value in record.differences
    )
    return f"{record.group}={record.name} was trained with other settings: {'; '.join(phrases)}."
