"""Measure agents: single decisions, closed loops, statistics, baselines and diagnosis."""
