"""GIFs of one launch of the nudge task, and of one episode of a control task."""

from pathlib import Path

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from courtyard import EpisodeScene
from courtyard.ball.nudge.scene import Scene
from courtyard.ball.world import DT
from experiments.figures.episode import create_episode_axes, draw_decisions, format_outcome
from experiments.figures.scene import IMAGINED_COLOR, REAL_COLOR, draw_decision, draw_floor
from experiments.figures.style import BLACK, add_axes, add_legend, set_labels

FRAMES_PER_SECOND = round(1.5 / DT)
DECISION_FRAMES, FINAL_FRAMES = 12, 20


def animate_launch(scene: Scene, path: Path) -> None:
    """Write a GIF of what the agent imagines, beside what really happens."""
    figure, writer = Figure(figsize=(9.3, 3.3)), PillowWriter(fps=FRAMES_PER_SECOND)
    left, right = (add_axes(figure, 0.15 + 4.6 * index, 0.4, 4.4, 2.75) for index in range(2))
    for axes in (left, right):
        draw_floor(axes, scene.world, scene.task)
        axes.set(xticks=[], yticks=[])
    (readings,) = left.plot([], [], "x", color=BLACK, ms=4, mew=0.8)
    (approach,) = right.plot([], [], "-o", color=BLACK, lw=1.3, ms=7, markevery=[-1])

    def write_frames(frame_count: int, imagined_caption: str, real_caption: str) -> None:
        set_labels(left, title=f"Imagined: {imagined_caption}")
        set_labels(right, title=f"Real: {real_caption}")
        for _ in range(frame_count):
            writer.grab_frame()

    with writer.saving(figure, path, dpi=90):
        for length in range(1, len(scene.path) + 1):
            readings.set_data(*scene.readings[:length].T)
            approach.set_data(*scene.path[:length, :2].T)
            write_frames(1, "reading the sensor", "the ball rolls")
        draw_decision(left, scene)
        approach.set_marker("")
        (imagined,) = left.plot([], [], "-o", color=IMAGINED_COLOR, lw=1.5, ms=7, markevery=[-1])
        (real,) = right.plot([], [], "-o", color=REAL_COLOR, lw=1.5, ms=7, markevery=[-1])
        for length in range(1, len(scene.real_path) + 1):
            imagined.set_data(*scene.imagined_path[:length, :2].T)
            real.set_data(*scene.real_path[:length, :2].T)
            write_frames(DECISION_FRAMES if length == 1 else 1, "the best nudge of those tried", "the same nudge, once")
        imagined_caption = f"a miss of {scene.imagined_miss:.2f} m" if np.isfinite(scene.imagined_miss) else "no ending"
        write_frames(FINAL_FRAMES, imagined_caption, f"a miss of {scene.real_miss:.2f} m")


def animate_episode(scene: EpisodeScene, path: Path) -> None:
    """Write a GIF with one frame per decision of an episode from `courtyard.play_episode`."""
    (figure, axes), writer = create_episode_axes(scene), PillowWriter(fps=FRAMES_PER_SECOND)
    step_count = len(scene.actions)
    with writer.saving(figure, path, dpi=90):
        for step in range(step_count + 1):
            for line in list(axes.lines):
                line.remove()
            axes.plot(
                *scene.states[: step + 1, :2].T, "-o", color=BLACK, lw=1.5, ms=7, markevery=[-1], label="real path"
            )
            if step < step_count:
                if np.isfinite(scene.readings).any():
                    axes.plot(*scene.readings[step], "x", color=BLACK, ms=5, mew=0.8, label="reading")
                draw_decisions(axes, scene, np.array([step]))
            if step == 0:
                add_legend(axes, bbox_to_anchor=(1, 1))
            set_labels(axes, "x (m)", "y (m)", f"step {step}" if step < step_count else format_outcome(scene))
            writer.grab_frame()
        for _ in range(FINAL_FRAMES):
            writer.grab_frame()
