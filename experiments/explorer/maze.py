"""The view of the maze: one episode with its beliefs and plans."""

from functools import cache
from typing import Any

import courtyard as cy
from experiments.config.single_setting import compose_setting
from experiments.explorer.controls import Choice, Number
from experiments.explorer.view import SIGMA, View, describe_scene

EPISODE_COUNT = 60
DEFAULT_HORIZON = "the planner's own"
SHOWN_SAMPLE_COUNT = 64


def compute_maze_view(agent: str, estimator: str, sigma: float, horizon: str, episode: int) -> dict[str, Any]:
    """Return one whole episode. A new agent, estimator or horizon is compiled when it is first selected."""
    setting, experiment = _compose_maze_setting(agent, estimator, horizon)
    scene = cy.play_episode(setting.agent, experiment, sigma, episode)
    readouts = {
        "Outcome": "docked" if scene.success else "not docked",
        "Steps": str(len(scene.actions)),
        "Steps per plan": str(setting.agent.mpc.horizon),
        "Plans per decision": str(experiment.budgets[-1]),
    }
    scene = scene._replace(belief_samples=scene.belief_samples[:, :SHOWN_SAMPLE_COUNT])
    return {**describe_scene(scene), "readouts": {f"Episode {episode}": readouts}}


@cache
def _compose_maze_setting(agent: str, estimator: str, horizon: str) -> tuple[cy.Setting, cy.Experiment]:
    overrides = ["task=maze", f"agent={agent}", f"estimator={estimator}", f"launches={EPISODE_COUNT}"]
    return compose_setting(overrides if horizon == DEFAULT_HORIZON else [*overrides, f"horizon={horizon}"])


MAZE_VIEW = View(
    [
        Choice("agent", "Planner", "mpc refines its last plan; lesson_mpc starts anew.", "mpc", ("mpc", "lesson_mpc")),
        Choice(
            "estimator",
            "Estimator",
            "How readings become a believed state.",
            default="particle_filter",
            options=("true_state", "two_readings", "kalman", "particle_filter"),
        ),
        SIGMA,
        Choice(
            "horizon",
            "Horizon",
            "Steps per plan. A short plan ends before the way round pays off.",
            default=DEFAULT_HORIZON,
            options=(DEFAULT_HORIZON, "10", "25", "45", "60"),
        ),
        Number("episode", "Episode", "Which start and noise are used.", 0, list(range(EPISODE_COUNT))),
    ],
    compute_maze_view,
)
