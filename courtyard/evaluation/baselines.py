"""Policies that need no model and no training, to compare an agent with."""

from dataclasses import replace

from courtyard.agent import Agent
from courtyard.estimators.true_state import true_state
from courtyard.evaluation.evaluate import Result, evaluate
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.policies.baselines import NoActions, RandomActions


def evaluate_control_baselines(experiment: BaseExperiment) -> dict[str, Result]:
    """Evaluate doing nothing and acting at random.

    Args:
        experiment: The environment and the launches. Its budgets are not used.

    Returns:
        The results named "nothing" and "random".
    """
    policies = {"nothing": NoActions(), "random": RandomActions(experiment.create_problem().action_space)}
    return {
        name: evaluate(Agent(true_state, None, policy), replace(experiment, k=[1])) for name, policy in policies.items()
    }
