"""Episodes inside an agent's model. They start from its beliefs in recorded trials, and cost no real trial."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Key, clip_norm
from courtyard._internal.backend import jit
from courtyard.decision.estimation import is_filter, is_latent, run_filter, validate_belief
from courtyard.decision.prediction import bind_model
from courtyard.ball.sensor import Readings
from courtyard.ball.task import Task
from courtyard.protocols import Belief, Known
from courtyard.training.experience import Experience, ExploringPolicy
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner
from courtyard.training.trials import Trials

START_COUNT = 2048
SAMPLES_PER_START = 16


class ImaginedEpisodes(eqx.Module):
    """Runs a policy inside a model. It is a pytree, and `roll_out` is pure and differentiable.

    Attributes:
        starts: The beliefs that episodes start from, along the first axis.
        model: The agent's model.
        known: What the agent is told.
        learner: The learner whose `sample_action` acts.
    """

    starts: Belief
    model: Any
    known: Known
    learner: PolicyLearner = eqx.field(static=True)

    def roll_out(self, params: Params, key: Key, count: int) -> Experience:
        """Return `count` episodes. The policy sees a random belief, and the state is one of its samples.

        In a control task an episode has `learner.imagined_steps` steps, and after the first the policy sees its state.

        Args:
            params: The parameters for the learner's `sample_action`.
            key: A random key.
            count: The number of episodes.
        """
        policy = ExploringPolicy(params, self.learner)
        imagine = self._imagine_nudge if isinstance(self.known.task, Task) else self._imagine_control

        def run_episode(key: Key) -> Experience:
            start_key, sample_key, key = jax.random.split(key, 3)
            belief = jax.tree.map(lambda values: jax.random.choice(start_key, values), self.starts)
            return imagine(policy, belief, jax.random.choice(sample_key, belief.samples), key)

        return jax.vmap(run_episode)(jax.random.split(key, count))

    def _imagine_nudge(self, policy: ExploringPolicy, belief: Belief, state: Array, key: Key) -> Experience:
        (policy_key, model_key), task = jax.random.split(key), self.known.task
        action = policy.select_action(belief, self.known, policy_key)
        endings = bind_model(self.model, state[None], self.known, model_key)(clip_norm(action, task.max_action))
        return Experience(belief.mean[None], action[None], -task.miss(endings).mean()[None], jnp.ones(1, bool))

    def _imagine_control(self, policy: ExploringPolicy, belief: Belief, state: Array, key: Key) -> Experience:
        (member_key, key), task, model = jax.random.split(key), self.known.task, self.model
        if ensemble_size := getattr(model, "ensemble_size", None):
            model = model.get_member(jax.random.randint(member_key, (), 0, ensemble_size))

        def take_step(carry: tuple[Belief, Array], keys: Key) -> tuple[tuple[Belief, Array], Experience]:
            belief, state = carry
            action = policy.select_action(belief, self.known, keys[0])
            state = model.sample_next(state, clip_norm(action, task.max_action), self.known, keys[1])
            miss = task.miss(model.decode_position(state) if is_latent(model) else state)
            next_belief = Belief(state, jnp.broadcast_to(state, belief.samples.shape))
            return (next_belief, state), Experience(belief.mean, action, -miss, jnp.array(True))

        return jax.lax.scan(take_step, (belief, state), jax.random.split(key, (self.learner.imagined_steps, 2)))[1]


@jit
def estimate_start_beliefs(estimator: Any, trials: Trials, known: Known, key: Key) -> Belief:
    """Return `START_COUNT` beliefs of `estimator`, at decisions in `trials`."""

    def estimate_start(index: Array) -> Belief:
        trial = jax.tree.map(lambda values: values[index % trials.valid[:, 0].sum()], trials)
        belief = _estimate_at_decision(estimator, trial, known, jax.random.fold_in(key, index))
        return Belief(belief.mean, belief.samples[:SAMPLES_PER_START])

    return jax.lax.map(estimate_start, jnp.arange(START_COUNT), batch_size=128)


def estimate_from_readings(estimator: Any, readings: Readings, known: Known, key: Key) -> Belief:
    """Return the belief of an `Estimator` or a `Filter` after the readings of a coasting ball."""
    belief = run_filter(estimator, readings, known, key) if is_filter(estimator) else estimator(readings, known, key)
    return validate_belief(estimator, belief)


def _estimate_at_decision(estimator: Any, trial: Trials, known: Known, key: Key) -> Belief:
    """Return the belief at the nudge, or at a random step of a control task."""
    readings = Readings(trial.readings, ~jnp.isnan(trial.readings[:, 0]))
    if isinstance(known.task, Task):
        history = jax.tree.map(lambda values: values[: known.task.nudge_step + 1], readings)
        return estimate_from_readings(estimator, history, known, key)
    step_key, init_key, update_key, belief_key = jax.random.split(key, 4)

    def update(index: Array, carry: Any) -> Any:
        reading = jax.tree.map(lambda values: values[index + 1], readings)
        return estimator.update(carry, trial.actions[index], reading, known, jax.random.fold_in(update_key, index))

    carry = estimator.init(jax.tree.map(lambda values: values[0], readings), known, init_key)
    carry = jax.lax.fori_loop(0, jax.random.randint(step_key, (), 0, trial.valid.sum()), update, carry)
    return validate_belief(estimator, estimator.get_belief(carry, known, belief_key))
