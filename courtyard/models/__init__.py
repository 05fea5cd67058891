"""Models: from a state and actions to predicted positions."""
