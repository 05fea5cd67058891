"""What a run reports: tables, the terminal summary and Weights & Biases.

To add a column, open `tables.py`; a section of the summary, `summary/`; a W&B chart, `wandb_charts.py`.
"""
