"""The view of the nudge task: one decision, and the lesson's figures over all its launches."""

from functools import cache, lru_cache
from typing import Any

import courtyard as cy
from courtyard import economics
from courtyard.evaluation.accumulator import Curve
from experiments.config.components import load_builtin_components
from experiments.explorer.controls import Choice, Number
from experiments.explorer.view import SIGMA, View, describe_scene
from experiments.reporting.tables import build_baselines

LESSON = cy.Experiment()
NUDGE_ESTIMATORS = (
    "true_state",
    "noisy_position",
    "noisy_velocity",
    "two_readings",
    "line_fit",
    "friction_fit",
    "kalman",
    "particle",
)
BUDGET_STOPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)


def compute_nudge_view(estimator: str, sigma: float, k: int, launch: int) -> dict[str, Any]:
    """Return one decision and the success curve. Every number is traced, so a new value compiles nothing."""
    scene = cy.play(cy.Agent(_load_estimators()[estimator]), LESSON, sigma, launch, k)
    curve, baselines = _evaluate_lesson(estimator, sigma), _measure_baselines()
    point, p, planning = Curve(*(column[k - 1] for column in curve)), baselines["blind"]["p"], baselines["planning"]
    readouts = {
        f"Launch {launch}": {
            "Position error": f"{scene.position_error:.2f} m",
            "Velocity error": f"{scene.velocity_error:.2f} m/s",
            "Imagined miss": f"{scene.imagined_miss:.2f} m",
            "Real miss": f"{scene.real_miss:.2f} m",
            "Outcome": "success" if scene.task.is_inside_goal(scene.real_miss) else "miss",
        },
        f"All {LESSON.launches} launches": {
            "Success": f"{100 * point.success:.1f} %",
            "95 % interval": f"{100 * point.success_low:.1f} to {100 * point.success_high:.1f} %",
            "Claimed success": f"{100 * point.claimed:.1f} %",
            "Mean imagined miss": f"{point.imagined_miss:.2f} m",
            "Mean real miss": f"{point.real_miss:.2f} m",
        },
        "Real trials without a model": {
            "A random nudge wins (p)": f"{100 * p:.1f} %",
            "Blind trials, 1/p": f"{economics.blind_trials(p):.0f}",
            "Blind trials, measured mean": f"{baselines['blind']['real_trials']:.1f}",
            "Adaptive trials, mean": f"{baselines['evolution']['real_trials']:.1f}",
            "Adaptive trials, median": f"{baselines['evolution']['median_real_trials']:g}",
            "Break-even ratio at this K": f"{economics.break_even(k, p):.1f}",
            f"Break-even ratio at K = {planning['imagined_trials']}": (
                f"{economics.break_even(planning['imagined_trials'], p):.1f}"
            ),
        },
    }
    return {
        **describe_scene(scene),
        "belief": scene.belief._asdict(),
        "curve": {**curve._asdict(), "formula": economics.best_of_k(p, curve.k)},
        "readouts": readouts,
    }


def compile_nudge_view() -> None:
    """Compile what the nudge view needs for every estimator, so that no control waits for the compiler."""
    for estimator in NUDGE_ESTIMATORS:
        compute_nudge_view(estimator, sigma=0.1, k=128, launch=28)


@cache
def _load_estimators() -> dict[str, Any]:
    return load_builtin_components("estimator")


@lru_cache(maxsize=256)
def _evaluate_lesson(estimator: str, sigma: float) -> Curve:
    return cy.evaluate(cy.Agent(_load_estimators()[estimator]), LESSON, sigma).curve


@cache
def _measure_baselines() -> dict[Any, dict[Any, Any]]:
    return build_baselines(cy.trial_and_error(LESSON)).set_index("approach").to_dict("index")


NUDGE_VIEW = View(
    [
        Choice(
            "estimator",
            "Estimator",
            "How readings become a believed state. The first three are given the truth.",
            default="two_readings",
            options=NUDGE_ESTIMATORS,
        ),
        SIGMA,
        Number("k", "Budget K", "How many nudges the agent imagines.", 128, BUDGET_STOPS),
        Number("launch", "Launch", "Which launch is drawn.", 28, list(range(LESSON.launches))),
    ],
    compute_nudge_view,
)
