"""Checks that a task is possible in a world."""

import math

import numpy as np

from courtyard._internal.validation import has_tracer
from courtyard.ball.speed_limit import validate_reachable_speed
from courtyard.ball.task import AnyTask
from courtyard.ball.world import BALL_RADIUS, World
from courtyard.errors import InputError


def validate_task(world: World, task: AnyTask) -> None:
    """Refuse a goal or a start inside a post, and settings in which the ball can become too fast."""
    validate_reachable_speed(world, task)
    launcher = task.launcher
    for index, post in enumerate(() if has_tracer((world, task)) else world.posts):
        x, y, radius = map(float, post)
        location = f"inside world.posts[{index}], at ({x:g}, {y:g}) with radius {radius:g}"
        if math.dist(map(float, task.goal), (x, y)) < radius:
            raise InputError(f"task.goal={list(task.goal)} lies {location}.")
        if math.dist((np.clip(x, *launcher.x), np.clip(y, *launcher.y)), (x, y)) < radius + BALL_RADIUS - 1e-9:
            raise InputError(
                f"task.launcher, x={list(launcher.x)} and y={list(launcher.y)}, can start the ball {location}."
            )
