"""Policies that need no model and no training, to compare an agent with."""

from dataclasses import replace
from typing import Any

from courtyard.agent import Agent
from courtyard.estimators.true_state import true_state
from courtyard.evaluation.evaluate import Result, evaluate
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.policies.baselines import NoActions, RandomActions

SELECTION_LAUNCH_COUNT = 60


def evaluate_control_baselines(experiment: BaseExperiment) -> dict[str, Result]:
    """Evaluate doing nothing, acting at random and, in the courtyard, feedback on the true state.

    The feedback controller is the best of 30 on the launches of another seed.

    Args:
        experiment: The environment and the launches. Its budgets are not used.

    Returns:
        The results named "nothing", "random" and "feedback".
    """
    problem, chunk = experiment.create_problem(), min(experiment.launches, SELECTION_LAUNCH_COUNT)
    experiment = experiment.resize(k=[1])
    results = {
        name: evaluate(Agent(true_state, None, policy), experiment)
        for name, policy in {"nothing": NoActions(), "random": RandomActions(problem.action_space)}.items()
    }
    selection = replace(experiment, launches=chunk, seed=0 if experiment.seed else 1)

    def rate_policy(policy: Any) -> tuple[float, float]:
        curve = evaluate(Agent(true_state, None, policy), selection).curve
        return curve.success[0], curve.mean_return[0]

    if problem.feedback_policies:
        best = max(problem.feedback_policies, key=rate_policy)
        results["feedback"] = evaluate(Agent(true_state, None, best), experiment.resize(chunk=chunk))
    return results
