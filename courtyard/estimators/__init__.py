"""Estimators: from readings to a belief about the state."""
