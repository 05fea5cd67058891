"""The single decision: its search, and the evaluator that reads every budget from one trace."""
