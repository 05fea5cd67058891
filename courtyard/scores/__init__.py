"""Scores: from the predictions for one candidate to its cost."""
