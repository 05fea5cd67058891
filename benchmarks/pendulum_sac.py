"""The episodes and CPU seconds until PETS and Stable-Baselines3's SAC are within 15 of MPC's return on the pendulum.

Run `python benchmarks/pendulum_sac.py`. It needs stable-baselines3 and the extra `gym`.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import torch
from stable_baselines3 import SAC

import courtyard as cy
from courtyard.environments import Pendulum

MARGIN, MAX_EPISODE_COUNT, SEEDS = 15, 100, (1, 2, 3)
EXPERIMENT = cy.Experiment(launches=100, k=32, seed=0, environment=Pendulum())
MPC = cy.MPC(horizon=20, knots=4, min_noise=0.02, max_noise=2.0)  # these two are the general presets
ENSEMBLE = cy.Ensemble(steps=1000, needs=("readings", "rewards"), activation="hard_silu")

type Training = Iterator[Callable[[], float]]  # after each episode, a function that evaluates the agent


class SACPolicy(eqx.Module):
    """SAC's deterministic actor as a `Policy`, so that it faces the experiment's starts."""

    layers: list[tuple[Any, Any]]

    def select_action(self, belief: cy.Belief, known: Any, key: Any) -> Any:
        """Return the action for the observation, which precedes the last action in the belief."""
        values = belief.mean[:-1]
        for weight, bias in self.layers[:-1]:
            values = jax.nn.relu(weight @ values + bias)
        weight, bias = self.layers[-1]
        return known.action_space.from_isotropic(jnp.tanh(weight @ values + bias))


def convert_actor(model: SAC) -> SACPolicy:
    """Copy the weights of the actor's mean."""
    layers = [*model.actor.latent_pi[::2], model.actor.mu]
    return SACPolicy([(layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in layers])


def measure_return(agent: cy.Agent) -> float:
    """Return the mean return on the experiment's starts."""
    return float(cy.evaluate(agent, EXPERIMENT).outcomes["return"].mean())


def train_pets(seed: int) -> Training:
    """Train `agent=pets`, with nothing compiled beforehand."""
    jax.clear_caches()
    agent = cy.Agent(cy.learned, mpc=MPC)
    for result in cy.learn_in_rounds(ENSEMBLE, agent, EXPERIMENT, MAX_EPISODE_COUNT, MAX_EPISODE_COUNT, seed=seed):
        yield lambda model=result.model: measure_return(replace(agent, model=model))


def train_sac(seed: int) -> Training:
    """Train SAC with the learning rate that rl-baselines3-zoo has for the pendulum."""
    model = SAC("MlpPolicy", gymnasium.make("Pendulum-v1"), learning_rate=1e-3, seed=seed, device="cpu")
    for _ in range(MAX_EPISODE_COUNT):
        model.learn(EXPERIMENT.environment.max_steps, reset_num_timesteps=False)
        yield lambda: measure_return(cy.Agent(cy.RawReadings(history=1), None, convert_actor(model)))


def measure_cost(training: Training, level: float) -> str:
    """Describe the episodes and the CPU time of `training` until its return reaches `level`. Evaluation is free."""
    seconds, start = 0.0, time.process_time()
    for episode_count, evaluate in enumerate(training, 1):
        seconds += time.process_time() - start
        if (mean_return := evaluate()) >= level:
            return f"{episode_count} episodes, {seconds:.1f} CPU seconds, return {mean_return:.1f}"
        start = time.process_time()
    return f"not within {MAX_EPISODE_COUNT} episodes and {seconds:.1f} CPU seconds"


if __name__ == "__main__":
    torch.set_num_threads(1)  # further threads add CPU time
    mpc_return = measure_return(cy.Agent(cy.true_state, mpc=MPC))
    print(f"MPC: return {mpc_return:.1f}")
    for seed in SEEDS:
        for name, train in (("PETS", train_pets), ("SAC", train_sac)):
            print(f"{name}, seed {seed}: {measure_cost(train(seed), mpc_return - MARGIN)}", flush=True)
