"""Estimators that read the position sensor, or start from the true ball."""
