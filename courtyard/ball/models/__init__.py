"""Models of the ball."""
