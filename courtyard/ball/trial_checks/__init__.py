"""Checks of the units and the motion in trials of the ball that a user supplies."""
