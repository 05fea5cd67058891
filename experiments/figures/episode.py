"""One episode of a control task, with its plans and beliefs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from courtyard import EpisodeScene
from courtyard.ball.world import FLOOR
from experiments.figures.scene import BELIEF_COLOR, IMAGINED_COLOR, REAL_COLOR, draw_floor
from experiments.figures.style import BLACK, PaperFigure, add_axes, add_legend, set_labels

SHOWN_DECISION_COUNT, SHOWN_SAMPLE_COUNT = 3, 64
FLOOR_WIDTH = 6.4


def plot_episode(scene: EpisodeScene, title: str) -> Figure:
    """Plot an episode, with the belief and the plan at a few of its decisions.

    Args:
        scene: The result of `courtyard.play_episode`, after `mask_readings`.
        title: The first line of the title, which the outcome follows.
    """
    figure, axes = create_episode_axes(scene)
    if np.isfinite(scene.readings).any():
        axes.plot(*scene.readings.T, "x", color=BLACK, alpha=0.4, ms=3, mew=0.6, label="readings")
    steps = np.unique(np.linspace(0, len(scene.actions), SHOWN_DECISION_COUNT, endpoint=False).astype(int))
    draw_decisions(axes, scene, steps)
    axes.plot(*scene.states[:, :2].T, "-o", color=BLACK, lw=1.5, ms=7, markevery=[-1], label="real path")
    add_legend(axes, bbox_to_anchor=(1, 1))
    set_labels(axes, "x (m)", "y (m)", f"{title}\n{format_outcome(scene)}; plans at steps {', '.join(map(str, steps))}")
    return figure


def create_episode_axes(scene: EpisodeScene) -> tuple[Figure, Axes]:
    """Return a figure that shows the floor of `scene`, with room for a legend on the right."""
    height = FLOOR_WIDTH * FLOOR[1] / FLOOR[0]
    figure = PaperFigure(figsize=(FLOOR_WIDTH + 2.8, height + 1.2))
    axes = add_axes(figure, 0.6, 0.65, FLOOR_WIDTH, height)
    draw_floor(axes, scene.world, scene.task)
    return figure, axes


def draw_decisions(axes: Axes, scene: EpisodeScene, steps: np.ndarray) -> None:
    """Draw the belief, the predicted path of the plan and its replay in the real world, at each of `steps`."""
    means, samples = scene.belief_means[steps, :2], scene.belief_samples[steps, :SHOWN_SAMPLE_COUNT, :2]
    for paths, origins, style, color, label in (
        (scene.replays[steps], scene.states[steps, :2], ":", REAL_COLOR, "plan, replayed for real"),
        (scene.plans[steps], means, "--", IMAGINED_COLOR, "plan, as predicted"),
    ):
        if np.isfinite(paths).any():  # a policy predicts nothing, and a latent state may have no position
            separators = np.full((len(steps), 1, 2), np.nan)
            points = np.concatenate([origins[:, None], paths, separators], axis=1).reshape(-1, 2)
            axes.plot(*points.T, style, color=color, lw=1.2, label=label)
    if samples.shape[1] > 1 and np.isfinite(samples).any():
        axes.plot(*samples.reshape(-1, 2).T, ".", color=BELIEF_COLOR, alpha=0.4, ms=4, mew=0, label="belief's samples")
    if np.isfinite(means).any():
        axes.plot(*means.T, "o", color=BELIEF_COLOR, mec="white", ms=6, zorder=3, label="believed position")


def format_outcome(scene: EpisodeScene) -> str:
    """Say whether the episode succeeded, and after how many steps."""
    outcome = "in the goal" if scene.task.schedule.has_ending else "docked"
    return f"{'' if scene.success else 'not '}{outcome} after {len(scene.actions)} steps"
