"""The real world: physics, sensor, tasks and episodes."""
