"""All that knows about the ball: its physics, tasks and sensor, the methods made for it, and the nudge task's evaluator."""
