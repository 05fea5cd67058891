"""Logs to an open W&B run: live losses and progress, then charts, tables, figures and the summary."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import wandb

from experiments.reporting.curves import Curves
from experiments.reporting.files import TABLE_NAMES, complete_label_columns, read_tables
from experiments.reporting.headline import compute_headline
from experiments.reporting.objective import has_values
from experiments.reporting.wandb_charts import list_charts, name_lines
from experiments.reporting.wandb_tables import convert_table, plot_lines

UNNAMED_CURVES = ("loss", "losses")  # format version 1 stores the second


class RunLogger:
    """Logs the contents of a run directory to an open W&B run."""

    def __init__(self, run: wandb.Run, run_directory: Path) -> None:
        """Define the axis of the loss curves, which arrive first."""
        self.run, self.run_directory = run, run_directory
        self.loss_counts: Counter[tuple[str, str]] = Counter()
        self.progress_percents: dict[str, int] = {}
        self.keys: dict[str, str] = {}
        self.logged_tables: set[str] = set()
        self.logged_figures: set[Path] = set()
        self._define_axis("train_step", ["loss"])

    def log_progress(self, stage: str, fraction: float) -> None:
        """Log `progress/STAGE` whenever it changes by a percent."""
        if self.progress_percents.get(stage) != (percent := int(100 * fraction)):
            self.progress_percents[stage] = percent
            self.run.log({f"progress/{stage}": fraction})

    def log_losses(self, title: str, curves: Mapping[str, Sequence[float]]) -> None:
        """Append to each loss curve: its first 64 steps, then 32 per doubling, and the last step of `curves`."""
        for name, losses in curves.items():
            key = "loss_vs_train_step/" + self._get_key(title if name in UNNAMED_CURVES else f"{title} {name}")
            first_step = self.loss_counts[title, name]
            self.loss_counts[title, name] += len(losses)
            for step, loss in enumerate(losses, start=first_step):
                if step % 2 ** max(0, step.bit_length() - 6) == 0 or step == first_step + len(losses) - 1:
                    self.run.log({"train_step": step, key: float(loss)})

    def log_new_files(self) -> None:
        """Log the tables and figures that are new since the last call. The results bring the charts and the summary."""
        tables = read_tables(self.run_directory, [name for name in TABLE_NAMES if name not in self.logged_tables])
        figures = sorted(set(self.run_directory.glob("figures/*.png")) - self.logged_figures)
        self.logged_tables |= tables.keys()
        self.logged_figures.update(figures)
        if "results" in tables:
            self._log_charts(Curves(complete_label_columns(tables["results"])), tables)
        media: dict[str, object] = {f"figures/{path.stem}": wandb.Image(str(path)) for path in figures}
        if media := media | {**dict(convert_table(name, table)) for name, table in tables.items()}:
            self.run.log(media)

    def log_run_directory(self) -> None:
        """Log all that has not been logged live."""
        live_titles = {title for title, _ in self.loss_counts}
        for path in sorted(self.run_directory.glob("losses/*.npz")):
            if path.stem not in live_titles:
                with np.load(path) as curves:
                    self.log_losses(path.stem, {name: losses.tolist() for name, losses in curves.items()})
        self.log_new_files()

    def _log_charts(self, curves: Curves, tables: Mapping[str, pd.DataFrame]) -> None:
        media: dict[str, object] = {}
        for chart in list_charts(curves, tables):
            metrics = [metric for metric in chart.metrics if has_values(chart.rows, metric)]
            self._log_series(chart.x, metrics, chart.rows)
            if chart.rows[chart.x].nunique() > 1:
                media |= {
                    f"charts/{metric}_vs_{chart.x}": plot_lines(chart.rows, chart.x, [metric]) for metric in metrics
                }
        if curves.table.k.nunique() > 1:
            rows = curves.table[curves.table.sigma == curves.sigma]
            lines = name_lines(rows, rows.agent, curves)
            media[f"charts/{curves.plan_name}_vs_k"] = plot_lines(lines, "k", curves.plan_columns)
        self.run.log(media)
        self.run.summary.update(compute_headline(curves.results))

    def _log_series(self, x: str, metrics: Sequence[str], rows: pd.DataFrame) -> None:
        """Log one native series per metric and line, as METRIC_vs_X/LINE."""
        self._define_axis(x, metrics)
        points = {value: {x: value} for value in sorted(set(rows[x].tolist()))}
        keys = [self._get_key(line) for line in rows.line.tolist()]
        for metric in metrics:
            for position, key, value in zip(rows[x].tolist(), keys, rows[metric].tolist(), strict=True):
                points[position][f"{metric}_vs_{x}/{key}"] = value
        for point in points.values():
            self.run.log(point)

    def _define_axis(self, x: str, metrics: Iterable[str]) -> None:
        self.run.define_metric(x, hidden=True, summary="none")
        for metric in metrics:
            self.run.define_metric(f"{metric}_vs_{x}/*", step_metric=x)

    def _get_key(self, name: str) -> str:
        """Return a distinct key for `name`, without the dots and slashes that W&B reads as nesting."""
        if name not in self.keys:
            key = stem = re.sub(r"[^\w=+-]+", "_", name)
            suffix = 1
            while key in self.keys.values():
                key = f"{stem}-{(suffix := suffix + 1)}"
            self.keys[name] = key
        return self.keys[name]
