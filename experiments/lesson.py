"""Compute every figure that the lesson publishes, print it beside the published value, and exit 1 on a mismatch."""

import argparse
import math
import sys
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import courtyard as cy
from courtyard import economics
from courtyard.ball.physics import compute_reach
from courtyard.ball.world import DT

type Figure = tuple[str, str, float]  # its name, the value as published, and ours

LESSON = cy.Experiment(launches=60, k=512, seed="lesson")
REAL_SIGMA = 0.1


def measure_curve(estimator: Any, sigma: float) -> cy.Curve:
    """Evaluate random shooting with `estimator` on the lesson's launches."""
    return cy.evaluate(cy.Agent(estimator), LESSON, sigma).curve


def measure_success(estimator: Any, sigma: float, k: int = 128) -> float:
    """Return the success in % at budget `k`."""
    return 100 * measure_curve(estimator, sigma).success[k - 1]


def compute_baseline_figures() -> Iterator[Figure]:
    """Yield the figures on trial and error."""
    baselines = cy.trial_and_error(LESSON)
    start_launch = jax.jit(jax.vmap(lambda index: cy.Environment(LESSON.world).start_launch(LESSON.draws, index)))
    p, (states, readings) = baselines.p, start_launch(np.arange(LESSON.launches))
    yield "Winning candidates of 30,720", "789", baselines.winning_candidates.sum()
    yield "p, %", "2.6", 100 * p
    yield "Hidden at the nudge, %", "80", 100 * float(1 - readings.visible[:, -1].mean())
    yield "Mean speed at the nudge", "1.6", np.hypot(*states.ball[:, 2:].T).mean()
    yield "Blind trials, 1/p", "39", economics.blind_trials(p)
    yield "Blind trials, measured mean", "35.8", baselines.blind.mean()
    yield "Blind trials over 100 launches", "3894", 100 * economics.blind_trials(p)
    yield "No win in 100 blind trials, %", "7.4", 100 * float(1 - economics.best_of_k(p, 100))
    yield "Evolution strategy, median trials", "16.5", float(np.median(baselines.evolution))
    yield "Evolution strategy, mean trials", "20.75", baselines.evolution.mean()
    yield "K for 99 %", "177", economics.budget_for(0.99, p)
    yield "Break-even cost ratio", "4.7", economics.break_even(economics.budget_for(0.99, p), p)
    for k, published in ((1, "2.6"), (16, "34"), (128, "96.4")):
        yield f"1 − (1 − p)^K at K={k}, %", published, 100 * float(economics.best_of_k(p, k))


def compute_planning_figures() -> Iterator[Figure]:
    """Yield the figures on planning with each estimator."""
    for k, published in ((1, "3.3"), (16, "35"), (128, "98.3")):
        yield f"true_state, K={k}, %", published, measure_success(cy.true_state, 0, k)
    for sigma, published in ((0, "98.3"), (0.005, "91.7"), (0.01, "50"), (0.02, "23.3"), (0.05, "6.7"), (0.1, "0")):
        yield f"two_readings, K=128, σ={sigma}, %", published, measure_success(cy.two_readings, sigma)
    largest = max(sigma for sigma in np.arange(201) * 0.0005 if measure_success(cy.two_readings, sigma) >= 90)
    yield "Largest σ with 90 %, mm", "5.5", 1000 * largest
    yield "Times finer than the real sensor", "18", REAL_SIGMA / largest
    real = measure_curve(cy.two_readings, REAL_SIGMA)
    yield "two_readings, σ=0.1, K=512, %", "0", 100 * real.success[-1]
    yield "  mean imagined miss", "0.12", real.imagined_miss[-1]
    yield "  mean real miss", "2.44", real.real_miss[-1]
    scene = cy.play(cy.Agent(cy.two_readings), LESSON, REAL_SIGMA, launch=28)
    yield "  launch 28: position error", "0.31", scene.position_error
    yield "  launch 28: velocity error", "1.45", scene.velocity_error
    yield "  launch 28: imagined miss", "0.11", scene.imagined_miss
    yield "  launch 28: real miss", "3.27", scene.real_miss
    yield "noisy_position, σ=0.1, K=128, %", "96.7", measure_success(cy.noisy_position, REAL_SIGMA)
    yield "noisy_velocity, σ=0.1, K=128, %", "8.3", measure_success(cy.noisy_velocity, REAL_SIGMA)
    yield "line_fit, σ=0.1, K=128, %", "11.7", measure_success(cy.line_fit, REAL_SIGMA)
    yield "line_fit, σ=0, K=128, %", "6.7", measure_success(cy.line_fit, 0)


def compute_formula_figures() -> Iterator[Figure]:
    """Yield the figures that follow from formulas."""
    friction = float(LESSON.world.friction)
    two, ten = (economics.compute_slope_error(REAL_SIGMA, readings) for readings in (2, 10))
    yield "Velocity lost per step, %", "3.4", 100 * (1 - float(cy.step(jnp.array([4, 2, 1, 0.0]), LESSON.world)[2]))
    yield "Stopping distance covered in 8 s, %", "94", 100 * friction * float(compute_reach(friction, 8.0))
    yield "Two readings: velocity error", "1.41", two
    yield "Ending shift per m/s", "2.86", 1 / friction
    yield "Two readings: ending shift", "4.0", two / friction
    yield "Line through 10: slope error", "0.11", ten
    yield "Line through 10: ending shift", "0.31", ten / friction
    yield "Line through 10: speed bias, %", "17", 100 * math.expm1(4.5 * DT * friction)
    yield "Exercise, p=2 %: trials", "50", economics.blind_trials(0.02)
    yield "Exercise: K for 95 %", "149", economics.budget_for(0.95, 0.02)
    yield "Exercise: cost ratio", "3.04", economics.break_even(economics.budget_for(0.95, 0.02), 0.02)


def is_match(published: str, ours: float) -> bool:
    """Return whether `ours` rounds to the published digits."""
    return f"{ours:.{len(published.partition('.')[2])}f}" == published


def main() -> None:
    """Print the comparison."""
    argparse.ArgumentParser(prog="python -m experiments.lesson", description=__doc__).parse_args()
    figures = [*compute_baseline_figures(), *compute_planning_figures(), *compute_formula_figures()]
    print(f"{'':<44}{'published':>10}{'ours':>11}")
    for name, published, ours in figures:
        print(f"{name:<44}{published:>10}{ours:>11.5g}  {'ok' if is_match(published, ours) else 'MISMATCH'}")
    matching = sum(is_match(published, ours) for _, published, ours in figures)
    print(f"\n{matching} of {len(figures)} figures match.")
    sys.exit(matching < len(figures))


if __name__ == "__main__":
    main()
