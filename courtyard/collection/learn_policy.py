"""Train a policy, showing it only what it may know."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from courtyard._internal.rng import Purpose, create_draws
from courtyard._internal.validation import MAX_SEED, MAX_TRIALS, validate_integer
from courtyard.agent import Agent
from courtyard.collection.collect import collect_trials
from courtyard.ball.nudge.search import apply_policy
from courtyard.ball.environment import Environment
from courtyard.experiment import Experiment
from courtyard.ball.sensor import Readings
from courtyard.errors import InputError
from courtyard.protocols import Belief, Known, Privileged
from courtyard.training.experience import ExploringPolicy, RealEpisodes
from courtyard.training.imagined_episodes import ImaginedEpisodes, estimate_from_readings, estimate_start_beliefs
from courtyard.training.learn import DEFAULT_SIGMA, run_fit
from courtyard.training.learner import Report, ignore_report
from courtyard.training.policy import PolicyLearner
from courtyard.training.serialization import is_plain
from courtyard.training.trained import TemplateInputs, Trained, withhold_constants
from courtyard.training.trial_checks import fill_actions, validate_trials
from courtyard.training.trials import Trials


def learn_policy(
    learner: PolicyLearner,
    agent: Agent,
    experiment: Experiment,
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
        experiment: Supplies the real world and the task.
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
    environment, task = Environment(experiment.world, experiment.task, sigma), experiment.task
    belief_size = validate_policy_learner(learner, agent, experiment)
    known = agent.get_known(environment.world, task, environment.sigma)
    init_key, start_key, fit_key = jax.random.split(jax.random.key(np.uint32(seed)), 3)
    episodes: RealEpisodes | ImaginedEpisodes
    if learner.uses_model:
        trials = collect_trials(trial_count, experiment, sigma, seed=seed) if trials is None else trials
        if trials.readings is None:
            raise InputError(f"{type(learner).__name__} starts from beliefs, so its trials must have readings.")
        trials = fill_actions(validate_trials(trials._replace(states=None), task), task)
        starts = estimate_start_beliefs(agent.get_estimator(), trials, known, start_key)
        episodes = ImaginedEpisodes(starts, agent.model, known, learner)
    else:
        episodes = RealEpisodes(learner, agent, environment, create_draws(seed, Purpose.TRAINING), trial_count)
    known = known._replace(world=withhold_constants(known.world))
    params = run_fit(learner, learner.init_params(belief_size, init_key), episodes, known, fit_key, report)
    template_inputs = None if is_plain(params) else TemplateInputs({"belief": np.zeros(belief_size)}, known)
    return Trained(params, learner, getattr(task, "horizon", 0), template_inputs)


def validate_policy_learner(learner: PolicyLearner, agent: Agent, experiment: Experiment) -> int:
    """Check, with no compiling, that a policy can be trained and then used.

    Args:
        learner: The learner.
        agent: As for `learn_policy`.
        experiment: Supplies the real world and the task.

    Returns:
        The size of the belief's mean, which is the policy's input.

    Raises:
        InputError: If the agent's components do not suit the learner or the task, or an action has the wrong shape.
    """
    name, estimator = type(learner).__name__, agent.get_estimator()
    if learner.uses_model and agent.model is None:
        raise InputError(f"{name} trains inside the agent's model, so the model cannot be None.")
    if learner.uses_model and isinstance(estimator, Privileged):
        raise InputError(f"{name} starts from beliefs about recorded readings, so its estimator cannot be privileged.")
    replace(agent, planner=ExploringPolicy(None, learner)).validate_support(experiment.world, experiment.task)
    known = agent.get_known(experiment.world, experiment.task, DEFAULT_SIGMA)

    def trace_decision(known: Known) -> jax.Array:
        key, reading_count = jax.random.key(0), getattr(known.task, "nudge_step", 0) + 1
        readings = Readings(jnp.zeros((reading_count, 2)), jnp.ones(reading_count, bool))
        belief = Belief(jnp.zeros(4), jnp.zeros((1, 4)))
        if not isinstance(estimator, Privileged):
            belief = estimate_from_readings(estimator, readings, known, key)
        params = learner.init_params(len(belief.mean), key)
        for policy in (ExploringPolicy(params, learner), Trained(params, learner, 0)):
            apply_policy(policy, belief, known, key)
        return belief.mean

    return eqx.filter_eval_shape(trace_decision, known).size
