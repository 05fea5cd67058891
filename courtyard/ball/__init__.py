"""All that knows about the ball: its physics, tasks and sensor, its own methods, and the nudge task's evaluator."""
