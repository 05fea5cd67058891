"""The floor as an RGB array."""

import numpy as np

from courtyard._internal.arrays import Scalar
from courtyard.ball.task import AnyTask
from courtyard.ball.world import BALL_RADIUS, FLOOR, World

PIXELS_PER_METRE = 64
CURTAIN_COLOUR, GOAL_COLOUR, POST_COLOUR, BALL_COLOUR = (230, 230, 230), (150, 215, 195), (138, 138, 138), (213, 94, 0)


def render_floor(world: World, task: AnyTask, state: np.ndarray) -> np.ndarray:
    """Return a uint8 image of shape (320, 512, 3), with y up. The ball is drawn behind the curtain too."""
    x, y = ((np.arange(round(size * PIXELS_PER_METRE)) + 0.5) / PIXELS_PER_METRE for size in FLOOR)
    image = np.full((len(y), len(x), 3), 255, np.uint8)

    def draw_disc(centre_x: Scalar, centre_y: Scalar, radius: Scalar, colour: tuple[int, int, int]) -> None:
        image[(x - centre_x) ** 2 + (y[::-1, None] - centre_y) ** 2 < radius**2] = colour

    if world.curtain is not None:
        image[:, (x > world.curtain[0]) & (x < world.curtain[1])] = CURTAIN_COLOUR
    draw_disc(*task.goal, task.goal_radius, GOAL_COLOUR)
    for post in world.posts:
        draw_disc(*post, POST_COLOUR)
    draw_disc(state[0], state[1], BALL_RADIUS, BALL_COLOUR)
    return image
