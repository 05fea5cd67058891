"""Planners: from a cost function to the K candidates tried, in order. Each serves nudges and plans alike.

No schedule here depends on K, so the first k entries of a trace are the trace of a run with budget k.
"""
