"""Scores of the distance to the goal."""
