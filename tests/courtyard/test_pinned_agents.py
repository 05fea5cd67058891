"""Per-episode outcomes, trials and checkpoints that release 0.2.0 stored in `data/pinned_v2`.

Release 0.3.0 stored two kinds of value, which it changes on purpose: `imagined_miss` and `real_miss` of plans that can
dock, which end where the plan docks, and `trained-dock-ppo`, whose training bootstraps at the time limit.

Run this file to write them again, only when a change of results is intended. Its arguments are glob patterns of the
cases to replace, such as `trained-dock-ppo`. The stored checkpoints are never replaced.
"""

import fnmatch
import functools
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import courtyard as cy

DIRECTORY = Path(__file__).parents[1] / "data" / "pinned_v2"
SIGMA, EPISODE_COUNT, STEP_COUNT = 0.05, 8, 48
PLAN_MISSES = ("imagined_miss", "real_miss")
TRIAL_ARRAYS = ("nudges", "states", "readings", "sigma", "actions", "valid")


def create_experiment(task, **world):
    return cy.Experiment(EPISODE_COUNT, 24, 11, cy.World(**world), task)


DOCK = cy.ControlTask(max_steps=STEP_COUNT)
EXPERIMENTS = {
    "nudge": create_experiment(cy.Task()),
    "jolting_nudge": create_experiment(cy.Task(), jolt=0.02),
    "dock": create_experiment(DOCK),
    "jolting_dock": create_experiment(DOCK, jolt=0.02),
    # No plan docks at this speed, so the misses of a plan are those of its last step.
    "undockable": create_experiment(cy.ControlTask(max_steps=STEP_COUNT, docking_speed=1e-6)),
    "maze": create_experiment(
        cy.ControlTask((7, 1), 0.45, max_steps=STEP_COUNT, launcher=cy.MAZE.launcher),
        curtain=None,
        posts=cy.MAZE_WORLD.posts,
    ),
}
SHORT_MPC = replace(cy.BEST_MPC, mpc=cy.MPC(horizon=16))
CONTROL_AGENTS = {
    "best_mpc": cy.BEST_MPC,
    "lesson_mpc": replace(cy.LESSON_MPC, planner=cy.DiagonalCEM(population=8, generations=3, elites=3)),
    **{name: replace(SHORT_MPC, estimator=getattr(cy, name)) for name in ("noisy_velocity", "two_readings", "kalman")},
    "particle_filter": replace(SHORT_MPC, estimator=cy.ParticleFilter(particles=64)),
    "cem": replace(SHORT_MPC, planner=cy.CEM()),
    "mppi": replace(SHORT_MPC, planner=cy.MPPI()),
    "evolution": replace(SHORT_MPC, planner=cy.evolution),
    "gradient": replace(SHORT_MPC, planner=cy.Gradient()),
    "sampled_score": replace(SHORT_MPC, estimator=cy.kalman, score=cy.TimeToDock(samples=4)),
}
LEARNERS = {
    "ensemble": cy.Ensemble(members=2, hidden=8, layers=1, steps=20),
    "latent": cy.Latent(latent_size=4, transition_hidden=4, decoder_hidden=4, steps=20),
    "ppo": cy.PPO(hidden=4, batch_size=8),
    "imagination": cy.Imagination(restarts=2, hidden=4, steps=10, imagined_steps=8),
}


def load_component(task, name):
    return cy.load_checkpoint(DIRECTORY / f"{task}-{name}.npz").model(LEARNERS[name])


def create_agent(task, name, component):
    """Return the agent of a learner, with `component` as its model or policy."""
    if name == "ppo":
        return cy.Agent(cy.RawReadings(history=3), None, component)
    if name == "imagination":
        return cy.Agent(cy.learned, load_component(task, "latent"), component)
    searcher = SHORT_MPC if task == "dock" else cy.Agent(score=cy.Cautious(samples=2))
    return replace(searcher, estimator=cy.learned if name == "latent" else cy.true_state, model=component)


def train_component(task, name):
    learner, experiment = LEARNERS[name], EXPERIMENTS[task]
    if isinstance(learner, cy.PolicyLearner):
        return cy.learn_policy(learner, create_agent(task, name, cy.shooting), experiment, 24, SIGMA, seed=3)
    trials = cy.collect_trials(EPISODE_COUNT, experiment, SIGMA, seed=3)
    return cy.learn(learner, trials, experiment.world, experiment.task, SIGMA, seed=3)


def get_columns(outcomes):
    return {name: outcomes[name] for name in outcomes.dtype.names}


def get_trial_arrays(trials):
    return {name: getattr(trials, name) for name in TRIAL_ARRAYS if getattr(trials, name) is not None}


def evaluate_agent(task, agent):
    return get_columns(cy.evaluate(agent, EXPERIMENTS[task], SIGMA).outcomes)


def run_control_agent(task, name):
    experiment = EXPERIMENTS[task]
    if name in ("particle_filter", "gradient"):  # resampling and descent amplify rounding at every step
        experiment = replace(experiment, k=8, task=replace(experiment.task, max_steps=8))
    return get_columns(cy.evaluate(CONTROL_AGENTS[name], experiment, SIGMA).outcomes)


def run_baseline(task, name):
    return get_columns(cy.evaluate_control_baselines(EXPERIMENTS[task])[name].outcomes)


def run_collection(task, name):
    actor = replace(SHORT_MPC, estimator=cy.kalman) if "dock" in task else cy.Agent()
    options = {"random": {}, "held_out": {"held_out": True, "max_nudge": 0.4, "start": 5}, "agent": {"agent": actor}}
    return get_trial_arrays(cy.collect_trials(EPISODE_COUNT, EXPERIMENTS[task], SIGMA, seed=3, **options[name]))


def run_loaded_agent(task, name):
    return evaluate_agent(task, create_agent(task, name, load_component(task, name)))


def run_trained_agent(task, name):
    return evaluate_agent(task, create_agent(task, name, train_component(task, name)))


def run_rounds(task, name):
    agent = create_agent(task, name, cy.simulator)
    *_, last = cy.learn_in_rounds(LEARNERS[name], agent, EXPERIMENTS[task], 12, 3, SIGMA, seed=3)
    trials = {f"trial_{field}": values for field, values in get_trial_arrays(last.trials).items()}
    return trials | evaluate_agent(task, replace(agent, model=last.model))


RUNNERS = {
    "control": run_control_agent,
    "baseline": run_baseline,
    "trials": run_collection,
    "loaded": run_loaded_agent,
    "trained": run_trained_agent,
    "rounds": run_rounds,
}
CASES = [
    *(f"control-dock-{name}" for name in CONTROL_AGENTS),
    *(f"control-undockable-{name}" for name in ("best_mpc", "lesson_mpc", "kalman", "sampled_score")),
    *(f"control-jolting_dock-{name}" for name in ("best_mpc", "particle_filter", "sampled_score")),
    *(f"control-maze-{name}" for name in ("best_mpc", "particle_filter")),
    *(f"baseline-{task}-{name}" for task in ("dock", "jolting_dock") for name in ("nothing", "random")),
    *(f"trials-{task}-{name}" for task in ("nudge", "dock") for name in ("random", "held_out", "agent")),
    *(f"trials-{task}-random" for task in ("jolting_nudge", "jolting_dock")),
    *(f"{kind}-{task}-{name}" for kind in ("loaded", "trained") for task in ("nudge", "dock") for name in LEARNERS),
    *(f"rounds-{task}-ensemble" for task in ("nudge", "dock")),
]
CONTROL_PPO_CASE = "trained-dock-ppo"
QUICK_CASES = ("control-*dock*-best_mpc", "trials-nudge-random", "trials-dock-random", "loaded-*-ppo")


@functools.cache
def run_case(case):
    kind, task, name = case.split("-")
    return RUNNERS[kind](task, name)


def load_columns(case):
    with np.load(DIRECTORY / "outcomes.npz") as archive:
        return {key.removeprefix(f"{case}/"): archive[key] for key in archive if key.startswith(f"{case}/")}


def matches_any(case, patterns):
    return any(fnmatch.fnmatch(case, pattern) for pattern in patterns)


def can_dock(case):
    return case.split("-")[1] in ("dock", "jolting_dock", "maze") and not case.startswith("trials")


def mark_cases(cases):
    return [pytest.param(case, marks=() if matches_any(case, QUICK_CASES) else pytest.mark.slow) for case in cases]


def assert_matches_release(case, is_selected):
    """Require every selected column of all episodes but one, in which rounding may decide a bounce or a near tie."""
    actual, expected = run_case(case), load_columns(case)
    mismatches = {}
    for name in filter(is_selected, expected):
        assert np.shape(actual[name]) == expected[name].shape, name
        is_close = np.isclose(actual[name], expected[name], rtol=1e-3, atol=1e-3, equal_nan=True)
        mismatches[name] = np.flatnonzero(~is_close.reshape(len(is_close), -1).all(axis=1)).tolist()
    assert mismatches, f"{case} has no stored columns"
    assert len(set().union(*mismatches.values())) <= 1, mismatches


@pytest.mark.parametrize("case", mark_cases(case for case in CASES if case != CONTROL_PPO_CASE))
def test_episodes_match_the_release(case):
    assert_matches_release(case, lambda name: name not in PLAN_MISSES or not can_dock(case))


@pytest.mark.parametrize("case", mark_cases(case for case in CASES if case != CONTROL_PPO_CASE and can_dock(case)))
def test_misses_of_plans_that_can_dock_match_the_release(case):
    assert_matches_release(case, lambda name: name in PLAN_MISSES)


@pytest.mark.slow
def test_ppo_training_in_a_control_task_matches_the_release():
    assert_matches_release(CONTROL_PPO_CASE, lambda name: True)


def write_cases(patterns):
    for task in ("nudge", "dock"):
        for name in LEARNERS:
            if not (path := DIRECTORY / f"{task}-{name}.npz").exists():
                cy.save_checkpoint(path, train_component(task, name))
    arrays = {}
    for case in CASES:
        columns = run_case(case) if matches_any(case, patterns) else load_columns(case)
        arrays |= {f"{case}/{name}": values for name, values in columns.items()}
    np.savez_compressed(DIRECTORY / "outcomes.npz", **arrays)


if __name__ == "__main__":
    write_cases(sys.argv[1:])
