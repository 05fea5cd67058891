"""One episode of any environment: its states, beliefs, actions and rewards over time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from courtyard import EpisodeScene, InputError
from courtyard._internal.trees import get_rows
from courtyard.protocols.checks import describe_value
from experiments.figures.scene import ACTION_COLOR, BELIEF_COLOR, GOAL_COLOR
from experiments.figures.style import BLACK, FONT, PaperFigure, add_axes, add_legend, set_labels
from experiments.reporting.text import format_significant

MAX_STATE_PANELS, MAX_ACTION_PANELS, FRAME_COUNT, COLUMN_COUNT = 12, 6, 6, 3
CELL_WIDTH, CELL_HEIGHT, HEADER_HEIGHT, FRAME_SIZE = 3.1, 1.75, 0.75, 1.35


class Component(NamedTuple):
    """One number of a pytree: the index of its leaf, and its index within that leaf."""

    leaf_index: int
    indices: tuple[int, ...]
    name: str

    def select(self, tree: Any) -> np.ndarray:
        """Return its values along the leading axes that `tree` has in addition."""
        return np.asarray(jax.tree.leaves(tree)[self.leaf_index][..., *self.indices], float)


def plot_time_series(scene: EpisodeScene, title: str, can_render: bool = False) -> Figure:
    """Plot an episode with one panel per number, below a strip of frames.

    Args:
        scene: The result of `courtyard.play_episode`.
        title: The first line of the title, which the outcome follows.
        can_render: Whether the environment has `render`.
    """
    states, state_size = select_components(scene.states, "state", MAX_STATE_PANELS)
    actions, action_size = select_components(scene.actions, "action", MAX_ACTION_PANELS)
    panel_count, top = len(states) + len(actions) + 1, HEADER_HEIGHT + (FRAME_SIZE + 0.35) * can_render
    figure = PaperFigure(figsize=(CELL_WIDTH * COLUMN_COUNT + 0.1, top + CELL_HEIGHT * -(-panel_count // COLUMN_COUNT)))
    step_count = len(scene.actions)

    def add_panel(name: str) -> Axes:
        row, column = divmod(index := len(figure.axes), COLUMN_COUNT)
        axes = add_axes(figure, 0.6 + CELL_WIDTH * column, top + 0.25 + CELL_HEIGHT * row, CELL_WIDTH - 0.7, 1.0)
        axes.set_xlim(0, step_count)
        axes.locator_params(axis="x", nbins=5, integer=True)
        axes.locator_params(axis="y", nbins=4)
        axes.ticklabel_format(axis="y", useOffset=False)
        set_labels(axes, "step" if index >= panel_count - COLUMN_COUNT else "")
        axes.set_title(name if len(name) <= 32 else f"…{name[-31:]}", y=1, parse_math=False, **FONT)
        return axes

    for component in states:
        _draw_state(add_panel(component.name), scene, component)
    for component in actions:
        add_panel(component.name).stairs(component.select(scene.actions), baseline=None, color=ACTION_COLOR, lw=1.2)
    add_panel("reward").stairs(scene.rewards, baseline=None, color=GOAL_COLOR, lw=1.2)
    handles = {handle.get_label(): handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]}
    add_legend(figure, list(handles.values()), loc="upper right", labelspacing=0.2)
    if can_render:
        _draw_frames(figure, scene)

    outcome = [f"return {format_significant(scene.rewards.sum(dtype=float))} in {step_count} steps"]
    outcome += [] if scene.success is None else ["success" if scene.success else "no success"]
    for shown, size, name in ((states, state_size, "state"), (actions, action_size, "action")):
        outcome += [f"{len(shown)} of {size:,} {name} values shown"] * (len(shown) < size)
    figure.text(
        0.02, 1 - 0.15 / figure.get_figheight(), f"{title}\n{'; '.join(outcome)}", va="top", parse_math=False, **FONT
    )
    return figure


def select_components(tree: Any, name: str, max_count: int) -> tuple[Sequence[Component], int]:
    """Return up to `max_count` numbers of a pytree with a first axis of steps, and how many it has.

    Those that change come first. The leaves take turns, so that a large one does not displace the others.
    """
    candidates, size = [], 0
    for leaf_index, (path, leaf) in enumerate(jax.tree.leaves_with_path(tree)):
        if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            continue
        is_constant = (np.asarray(leaf) == np.asarray(leaf[0])).all(axis=0).ravel()
        size += is_constant.size
        for rank, flat_index in enumerate(np.argsort(is_constant, kind="stable")[:max_count]):
            indices = tuple(map(int, np.unravel_index(flat_index, leaf.shape[1:])))
            label = jax.tree_util.keystr(path, simple=True, separator=".")
            label = f"{name} {label}".rstrip() + (str(list(indices)) if is_constant.size > 1 else "")
            candidates.append((bool(is_constant[flat_index]), rank, Component(leaf_index, indices, label)))
    return sorted(component for *_, component in sorted(candidates)[:max_count]), size


def render_state(environment: Any, state: Any) -> np.ndarray:
    """Return the environment's image of `state`.

    Raises:
        InputError: If it is not an RGB image.
    """
    image = environment.render(jax.tree.map(jnp.asarray, state))
    if getattr(image, "shape", ())[2:] != (3,) or not image.size:
        name = type(environment).__name__
        raise InputError(
            f"{name}.render must return an image of shape (height, width, 3), got {describe_value(image)}."
        )
    return np.asarray(image)


def _draw_state(axes: Axes, scene: EpisodeScene, component: Component) -> None:
    axes.plot(component.select(scene.states), color=BLACK, lw=1.3, label="true state")
    means, samples = component.select(scene.belief_means), component.select(scene.belief_samples)
    if np.isfinite(means).any():  # a latent belief cannot be compared with the state
        axes.plot(means, "--", color=BELIEF_COLOR, lw=1.2, label="belief's mean")
    if samples.shape[1] > 1 and np.isfinite(samples).any():
        low, high = np.quantile(samples, [0.025, 0.975], axis=1)
        label = "95 % of its samples"
        axes.fill_between(range(len(samples)), low, high, color=BELIEF_COLOR, alpha=0.25, lw=0, label=label)


def _draw_frames(figure: Figure, scene: EpisodeScene) -> None:
    for index, step in enumerate(np.unique(np.linspace(0, len(scene.actions), FRAME_COUNT).round().astype(int))):
        axes = add_axes(figure, 0.3 + (FRAME_SIZE + 0.17) * index, HEADER_HEIGHT + 0.2, FRAME_SIZE, FRAME_SIZE)
        axes.imshow(render_state(scene.world, get_rows(scene.states, step)))
        axes.set_axis_off()
        axes.set_title(f"step {step}", **FONT)
