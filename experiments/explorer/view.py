"""What the explorer's views share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import courtyard as cy
from courtyard.ball.world import FLOOR
from experiments.explorer.controls import Choice, Number

SIGMA = Number(
    "sigma",
    "Sensor noise σ (m)",
    "Each reading's scatter; 0.1 for the real sensor.",
    default=0.1,
    stops=[index / 200 for index in range(41)],
    step=0.005,
)


class View(NamedTuple):
    """A tab of the explorer. `compute` takes the values of `controls` by name, and returns what the page draws."""

    controls: Sequence[Choice | Number]
    compute: Callable[..., dict[str, Any]]


def describe_scene(scene: cy.Scene | cy.EpisodeScene) -> dict[str, Any]:
    """Return the floor and the arrays of a scene, as the page draws them."""
    world, task = scene.world, scene.task
    floor = {"size": FLOOR, "curtain": world.curtain, "posts": world.posts, "goal": [*task.goal, task.goal_radius]}
    return {"floor": floor, **{name: value for name, value in scene._asdict().items() if isinstance(value, np.ndarray)}}
