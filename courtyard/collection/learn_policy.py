"""Train a policy, showing it only what it may know."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from courtyard._internal.backend import trace_shapes
from courtyard._internal.rng import Purpose, create_draws
from courtyard._internal.trees import flatten
from courtyard._internal.validation import MAX_SEED, MAX_TRIALS, validate_integer
from courtyard.agent import Agent, BoundAgent
from courtyard.collection.collect import collect_trials
from courtyard.decision.controller import create_choice
from courtyard.decision.episode import draw_start
from courtyard.errors import InputError
from courtyard.evaluation.evaluate import Setting, bind_settings
from courtyard.evaluation.experiment import BaseExperiment
from courtyard.policies.baselines import NoActions
from courtyard.protocols import Truth
from courtyard.training.experience import ExploringPolicy
from courtyard.training.imagined_episodes import ImaginedEpisodes, estimate_start_beliefs
from courtyard.training.learn import DEFAULT_SIGMA, run_fit
from courtyard.training.learner import Report, ignore_report
from courtyard.training.policy import PolicyLearner
from courtyard.training.real_episodes import RealEpisodes
from courtyard.training.serialization import is_plain
from courtyard.training.trained import TemplateInputs, Trained, get_horizon
from courtyard.training.trial_checks import fill_actions, validate_trials
from courtyard.training.trials import Trials


def learn_policy(
    learner: PolicyLearner,
    agent: Agent,
    experiment: BaseExperiment,
    trial_count: int,
    sigma: float = DEFAULT_SIGMA,
    seed: int = 0,
    report: Report = ignore_report,
    trials: Trials | None = None,
) -> Trained:
    """Train a policy on the beliefs of an agent's estimator, with launches that no evaluation uses.

    Args:
        learner: What to train.
        agent: Supplies the estimator, the assumed world and, if `learner.uses_model`, the model.
        experiment: Supplies the real environment.
        trial_count: The budget of real trials.
        sigma: The sensor's standard deviation in metres.
        seed: The seed of the training launches, and of the keys that the learner gets.
        report: Called with the newest losses and the share of the training done.
        trials: For a learner that `uses_model`: the trials that the model learned from, whose readings give the
            starting beliefs. By default they are `collect_trials(trial_count, experiment, sigma, seed=seed)`.

    Returns:
        A component for the agent's `planner`.
    """
    trial_count = validate_integer("trial_count", trial_count, 1, MAX_TRIALS)
    seed = validate_integer("seed", seed, 0, MAX_SEED)
    belief_size = validate_policy_learner(learner, agent, experiment)
    example = {"belief": np.zeros(belief_size)}
    [bound] = bind_settings([Setting(replace(agent, planner=NoActions()), sigma)], experiment)
    init_key, start_key, fit_key = jax.random.split(jax.random.key(np.uint32(seed)), 3)
    episodes: RealEpisodes | ImaginedEpisodes
    if learner.uses_model and bound.model:
        if trials is None:
            trials = collect_trials(trial_count, experiment, sigma, seed=seed)._replace(states=None)
        elif trials.readings is None:
            raise InputError(f"{type(learner).__name__} starts from beliefs, so its trials must have readings.")
        else:
            trials = validate_trials(trials._replace(states=None), bound.known)
        starts = estimate_start_beliefs(bound.observer, fill_actions(trials, bound.known), bound.known, start_key)
        episodes = ImaginedEpisodes(starts, bound.model, bound.known, learner)
    else:
        draws = create_draws(seed, Purpose.TRAINING)
        episodes = RealEpisodes(learner, bound.observer, bound.problem, bound.known, draws, trial_count)
    known = bound.known.withhold_constants()
    params = run_fit(learner, learner.build_template(example, known, init_key), episodes, known, fit_key, report)
    template_inputs = None if is_plain(params) else TemplateInputs(example, known)
    return Trained(params, learner, get_horizon(known), template_inputs, belief_size)


def validate_policy_learner(learner: PolicyLearner, agent: Agent, experiment: BaseExperiment) -> int:
    """Check, with no compiling, that a policy can be trained and then used.

    Args:
        learner: The learner.
        agent: As for `learn_policy`.
        experiment: Supplies the real environment.

    Returns:
        The size of the belief's flattened mean, which is the policy's input.

    Raises:
        InputError: If the agent's components do not suit the learner or the task, or an action has the wrong shape.
    """
    name, bound = type(learner).__name__, replace(agent, planner=NoActions()).bind(experiment.create_problem())
    learner.validate_support(bound.known.withhold_constants())
    if learner.uses_model and bound.model is None:
        raise InputError(f"{name} trains inside the agent's model, so the model cannot be None.")
    if learner.uses_model and bound.observer.is_privileged:
        raise InputError(f"{name} starts from beliefs about recorded readings, so its estimator cannot be privileged.")
    return trace_shapes(_trace_decision, bound, Trained(None, learner, 0)).size


def _trace_decision(agent: BoundAgent, untrained: Trained) -> Any:
    """Return the flattened belief, after both of the learner's ways to act on it."""
    known, learner, key = agent.known, untrained.learner, jax.random.key(0)
    observer = agent.observer.reveal(draw_start(known, create_draws(0), jax.numpy.array(0)).constants)
    carry = observer.start(known.reading_layout.create_zeros(known.schedule.first_step + 1), known, key)
    belief = observer.get_belief(carry, Truth(known.state_layout.create_zeros(), np.zeros((2, 2))), known, key)
    mean = flatten(belief.mean)
    params = learner.build_template({"belief": mean}, known.withhold_constants(), key)
    for policy in (ExploringPolicy(params, learner), Trained(params, learner, 0)):
        create_choice(policy.select_action(belief, known, key), known)
    return mean
