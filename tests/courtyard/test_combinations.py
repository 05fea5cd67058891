"""Every combination gives finite numbers for every launch, or a clear refusal."""

import functools
from itertools import product

import jax
import numpy as np
import pytest

import courtyard as cy

WORLDS = {
    "plain": cy.World(),
    "windy": cy.World(wind=(-0.2, 0.05)),
    "jolting": cy.World(jolt=0.02),
    "posted": cy.World(posts=((1.4, 3, 0.2), (4, 2, 0.25))),
}
ESTIMATORS = [
    *(cy.true_state, cy.noisy_position, cy.noisy_velocity, cy.two_readings, cy.line_fit, cy.friction_fit),
    *(cy.kalman, cy.Particle(), cy.ParticleFilter()),
]
PLANNERS = [cy.shooting, cy.evolution, cy.CEM(), cy.DiagonalCEM(), cy.MPPI(), cy.Gradient()]
SCORES = [cy.miss, cy.Chance(), cy.Cautious()]
MODELS = {
    "simulator": cy.simulator,
    "closed_form": cy.closed_form,
    "ending_net": cy.EndingNet(steps=300),
    "step_net": cy.StepNet(steps=300),
    "fitted_physics": cy.FittedPhysics(steps=300),
    "ensemble": cy.Ensemble(hidden=16, steps=300),
}


@functools.cache
def get_model(name, world):
    model = MODELS[name]
    return (
        cy.learn(model, cy.collect_trials(5, cy.Experiment(world=world)), world)
        if isinstance(model, cy.Learner)
        else model
    )


def check_combinations(world, model, estimators, planners, scores):
    experiment = cy.Experiment(3, 20, 7, world)
    settings = [cy.Setting(cy.Agent(e, model, p, s), 0.1) for e, p, s in product(estimators, planners, scores)]
    if model is cy.closed_form and world != cy.World():
        with pytest.raises(cy.InputError, match="model=simulator"):
            cy.evaluate_chunks(settings, experiment)
        return
    [(accumulator, outcomes)] = cy.evaluate_chunks(settings, experiment)
    for index, setting in enumerate(settings):
        curve = accumulator.get_curve(index, experiment.budgets)
        assert np.isnan(curve.constants_coverage).all()  # no constant is drawn
        assert np.isfinite(np.array(curve[:-1])).all() and not curve.unimagined.any(), setting
        assert np.isfinite(outcomes[index].tolist()).all(), setting


@pytest.mark.slow
@pytest.mark.parametrize("index", range(2 * len(MODELS)))
def test_a_cover_of_the_combinations(index):
    components = ([choices[index % len(choices)]] for choices in (ESTIMATORS, PLANNERS, SCORES))
    world = list(WORLDS.values())[(index + 2) % len(WORLDS)]  # the offset gives closed_form the plain world
    check_combinations(world, get_model(list(MODELS)[index // 2], cy.World()), *components)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("world", WORLDS)
def test_every_combination(world, name):
    check_combinations(WORLDS[world], get_model(name, WORLDS[world]), ESTIMATORS, PLANNERS, SCORES)
    jax.clear_caches()  # thousands of compiled programs would exhaust the process's memory maps
