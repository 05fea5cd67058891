"""The speed above which sub-steps of 0.02 s miss a contact, and the settings that could reach it."""

import math

from courtyard._internal.validation import has_tracer
from courtyard.ball.task import AnyTask, ControlTask
from courtyard.ball.world import BALL_RADIUS, DT, HIGH, LOW, SUBSTEP, World
from courtyard.errors import InputError

FLOOR_DIAGONAL = math.hypot(HIGH[0] - LOW, HIGH[1] - LOW)
JOLT_DEVIATIONS = 4  # the accumulated jolts count up to this many standard deviations


def require_speed(speed: float, world: World, cause: str) -> None:
    """Raise `InputError` if `speed` in m/s is too high for `world`. `cause` begins the message."""
    limit, consequence = (min(HIGH) - LOW) / SUBSTEP, "leave the floor"
    if world.posts:
        radius = min(float(post[2]) for post in world.posts)
        limit, consequence = (radius + BALL_RADIUS) / SUBSTEP, f"pass through a post of radius {radius:g}"
    if speed > limit:
        raise InputError(f"{cause} {speed:.3g} m/s, above the limit of {limit:g} m/s at which it can {consequence}.")


def validate_reachable_speed(world: World, task: AnyTask, max_action: float | None = None) -> None:
    """Refuse settings in which a ball can become too fast. `max_action` replaces the task's own.

    In a control task the bound allows for one crossing of the floor at full thrust. An agent can exceed that by
    accelerating from bounce to bounce, so the evaluation also checks the speeds that occur.
    """
    if has_tracer((world, task)):
        return
    action = float(task.max_action if max_action is None else max_action)
    is_control = isinstance(task, ControlTask)
    acceleration = math.hypot(*(world.wind or (0, 0))) + is_control * action / DT
    gain = min(math.sqrt(2 * acceleration * FLOOR_DIAGONAL), acceleration * DT * task.max_steps)
    speed = math.hypot(task.launcher.speed[1], gain) + action * (1 if is_control else task.schedule.decision_count)
    if world.jolt is not None:
        remembered_steps = min(task.max_steps, 1 / max(-math.expm1(-2 * world.friction * DT), 1e-9))
        speed += JOLT_DEVIATIONS * float(world.jolt) * math.sqrt(remembered_steps)
    name = "max_nudge" if task.schedule.is_one_shot else "max_action"
    require_speed(speed, world, f"With {name}={action:g}, the launcher's speed, wind and jolts, the ball can reach")
