"""The courtyard at one launch of the nudge task."""

from collections.abc import Sequence

import jax
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from courtyard import EpisodeScene
from courtyard.ball.nudge.scene import Scene
from courtyard.ball.task import AnyTask
from courtyard.ball.world import FLOOR, World
from experiments.figures.style import BLACK, COLORS, GRAY, PaperFigure, add_axes, add_legend, set_labels

IMAGINED_COLOR, REAL_COLOR, GOAL_COLOR, BELIEF_COLOR, ACTION_COLOR = COLORS[:5]
ARROW_SECONDS = 0.4  # an arrow shows the displacement that its velocity gives in this time


def courtyard(scene: Scene, title: str) -> Figure:
    """Plot one decision: the readings, the belief, the imagined endings, the nudge and what happened.

    Args:
        scene: The result of `courtyard.play`.
        title: The first line of the title, which the imagined and the real miss follow.
    """
    return plot_scenes([(mask_readings(scene), title)])


def mask_readings[S: (Scene, EpisodeScene)](scene: S) -> S:
    """Return `scene` with readings of shape (steps, 2), which are NaN unless they are positions."""
    missing = np.full((len(jax.tree.leaves(scene.readings)[0]), 2), np.nan)
    return scene if scene.reads_positions else scene._replace(readings=missing)


def plot_scenes(titled_scenes: Sequence[tuple[Scene, str]]) -> Figure:
    """Plot decisions side by side, with one legend."""
    width = 6.4 if len(titled_scenes) == 1 else 4.8
    height = width * FLOOR[1] / FLOOR[0]
    figure = PaperFigure(figsize=((width + 0.6) * len(titled_scenes) + 2.0, height + 1.25))
    handles: dict[object, Artist] = {}
    for index, (scene, title) in enumerate(titled_scenes):
        axes = add_axes(figure, 0.6 + (width + 0.6) * index, 0.7, width, height)
        draw_floor(axes, scene.world, scene.task)
        draw_decision(axes, scene)
        _draw_paths(axes, scene)
        imagined = f"imagined miss {scene.imagined_miss:.2f} m, " if np.isfinite(scene.imagined_miss) else ""
        set_labels(axes, "x (m)", "" if index else "y (m)", f"{title}\n{imagined}real miss {scene.real_miss:.2f} m")
        handles |= {handle.get_label(): handle for handle in axes.get_legend_handles_labels()[0]}
    add_legend(axes, list(handles.values()), bbox_to_anchor=(1, 1))
    return figure


def draw_floor(axes: Axes, world: World, task: AnyTask) -> None:
    """Draw the walls, the curtain, the goal and the posts."""
    if world.curtain is not None:
        left, right = map(float, world.curtain)
        axes.add_patch(Rectangle((left, 0), right - left, FLOOR[1], color="#ececec", lw=0, label="curtain"))
    x, y = map(float, task.goal)
    axes.add_patch(Circle((x, y), float(task.goal_radius), color=GOAL_COLOR, alpha=0.25, lw=0, label="goal"))
    for index, (x, y, radius) in enumerate(np.asarray(world.posts).tolist()):
        axes.add_patch(Circle((x, y), radius, color=GRAY, label=None if index else "post"))
    axes.spines[:].set_visible(True)
    axes.set(xlim=(0, FLOOR[0]), ylim=(0, FLOOR[1]), xticks=[0, 4, FLOOR[0]], yticks=[0, FLOOR[1]])


def draw_decision(axes: Axes, scene: Scene) -> None:
    """Draw the readings, the belief, the imagined endings and the chosen nudge."""
    mean, samples = map(np.asarray, scene.belief)
    if np.isfinite(scene.fan).any():
        axes.plot(*scene.fan.T, ".", color=IMAGINED_COLOR, alpha=0.4, ms=4.5, mew=0, label="imagined endings")
    if np.isfinite(scene.readings).any():
        axes.plot(*scene.readings.T, "x", color=BLACK, ms=4, mew=0.8, label="readings")
    has_position = np.isfinite(mean[:2]).all()
    if has_position and len(samples) > 1:
        axes.plot(*samples[:, :2].T, ".", color=BELIEF_COLOR, alpha=0.5, ms=4, mew=0, label="belief's samples")
    if np.isfinite(mean).all():
        _draw_arrow(axes, mean[:2], mean[2:], BELIEF_COLOR, "believed state")
    elif has_position:  # a latent belief has no velocity
        axes.plot(*mean[:2], "o", color=BELIEF_COLOR, mec="white", ms=6, label="believed position")
    _draw_arrow(axes, mean[:2] if has_position else scene.path[-1, :2], scene.nudge, ACTION_COLOR, "nudge")


def _draw_paths(axes: Axes, scene: Scene) -> None:
    axes.plot(*scene.path[:, :2].T, color=BLACK, lw=1.3, label="path so far")
    # The path follows the assumed physics, so it is shown only if the model agrees with it.
    if np.allclose(scene.imagined_path[-1, :2], scene.imagined_ending, atol=0.05):
        axes.plot(*scene.imagined_path[:, :2].T, "--", color=IMAGINED_COLOR, lw=1.3, label="imagined path")
    if np.isfinite(scene.imagined_ending).all():
        axes.plot(*scene.imagined_ending, "*", color=IMAGINED_COLOR, mec="white", ms=14, label="chosen ending")
    axes.plot(*scene.real_path[:, :2].T, "-o", color=REAL_COLOR, lw=1.5, markevery=[-1], ms=7, label="real path")


def _draw_arrow(axes: Axes, origin: np.ndarray, velocity: np.ndarray, color: str, label: str) -> None:
    """Draw an arrow. It is cut at the walls, where matplotlib would by default hide all of it."""
    style = {"arrowstyle": "-|>", "color": color, "lw": 1.5, "shrinkA": 0, "shrinkB": 0, "clip_box": axes.bbox}
    axes.annotate("", tuple(origin + ARROW_SECONDS * velocity), tuple(origin), arrowprops=style, annotation_clip=False)
    axes.plot([], [], color=color, lw=1.5, label=label)
