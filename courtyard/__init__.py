"""World-model experiments in a courtyard: estimate a state, imagine K actions, try one for real."""

lazy from courtyard.agent import Agent, learned
lazy from courtyard.collection.collect import collect_trials
lazy from courtyard.collection.learn_policy import learn_policy, validate_policy_learner
lazy from courtyard.collection.rounds import Round, learn_in_rounds
lazy from courtyard.decision.mpc import MPC
lazy from courtyard.ball.environment import Environment, EnvironmentState, TimeStep
lazy from courtyard.experiment import Experiment
lazy from courtyard.ball.launch import Launch
lazy from courtyard.ball.launcher import Launcher
lazy from courtyard.ball.physics import step
lazy from courtyard.ball.sensor import Readings
lazy from courtyard.ball.task import DOCK, MAZE, MAZE_WORLD, ControlTask, Task
lazy from courtyard.ball.world import World
lazy from courtyard.errors import ArgumentError, InputError
lazy from courtyard.ball.estimators.fits import friction_fit, line_fit
lazy from courtyard.ball.estimators.kalman import Kalman, kalman
lazy from courtyard.ball.estimators.particle import Particle
lazy from courtyard.estimators.particle_filter import ParticleFilter
lazy from courtyard.ball.estimators.privileged import noisy_position, noisy_velocity, true_state
lazy from courtyard.estimators.raw_readings import RawReadings, raw_readings
lazy from courtyard.ball.estimators.two_readings import two_readings
lazy from courtyard.evaluation.accumulator import Accumulator, Curve
lazy from courtyard.ball.nudge.baselines import Baselines, evaluate_control_baselines, trial_and_error
lazy from courtyard.evaluation.diagnosis import ControlDiagnosis, Diagnosis, diagnose
lazy from courtyard.evaluation.episode_scene import EpisodeScene, play_episode
lazy from courtyard.evaluation.evaluate import Chunk, Result, Setting, evaluate, evaluate_chunks, validate_agent
lazy from courtyard.ball.nudge.scene import Scene, play
lazy from courtyard.ball.nudge.evaluator import BatchResult, evaluate_batch
lazy from courtyard.evaluation.statistics import Difference, compare
lazy from courtyard.ball.models.closed_form import closed_form
lazy from courtyard.ball.models.ending_net import EndingNet
lazy from courtyard.models.ensemble import Ensemble
lazy from courtyard.ball.models.fitted_physics import FittedPhysics
lazy from courtyard.ball.models.latent import Latent
lazy from courtyard.ball.models.simulator import simulator
lazy from courtyard.ball.models.step_net import StepNet
lazy from courtyard.planners.cem import CEM, DiagonalCEM
lazy from courtyard.planners.evolution import evolution
lazy from courtyard.planners.gradient import Gradient
lazy from courtyard.planners.mppi import MPPI
lazy from courtyard.planners.shooting import shooting
lazy from courtyard.policies.imagination import Imagination
lazy from courtyard.policies.ppo import PPO
lazy from courtyard.presets import BEST, BEST_MPC, LESSON_MPC
lazy from courtyard.protocols import (
    Belief,
    Dynamics,
    Estimator,
    Filter,
    Known,
    Model,
    Planner,
    Policy,
    Privileged,
    Score,
    Search,
    Trace,
    Trajectories,
    TrajectoryScore,
)
lazy from courtyard.ball.scores.cautious import Cautious
lazy from courtyard.ball.scores.chance import Chance
lazy from courtyard.ball.scores.miss import miss
lazy from courtyard.ball.scores.path_cost import PathCost
lazy from courtyard.ball.scores.time_to_dock import TimeToDock
lazy from courtyard.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
lazy from courtyard.training.experience import Experience, RealEpisodes
lazy from courtyard.training.imagined_episodes import ImaginedEpisodes
lazy from courtyard.training.learn import learn, validate_learner
lazy from courtyard.training.learner import Learner
lazy from courtyard.training.metrics import ModelMetrics, measure_model
lazy from courtyard.training.optimization import train_ensemble
lazy from courtyard.training.policy import PolicyLearner
lazy from courtyard.training.trained import Trained
lazy from courtyard.training.trial_files import load_trials, save_trials
lazy from courtyard.training.trials import Transitions, Trials

__version__ = "0.2.0"

__all__ = [
    "Accumulator",
    "Agent",
    "ArgumentError",
    "BEST",
    "BEST_MPC",
    "Baselines",
    "BatchResult",
    "Belief",
    "CEM",
    "Cautious",
    "Chance",
    "Checkpoint",
    "Chunk",
    "ControlDiagnosis",
    "ControlTask",
    "Curve",
    "DOCK",
    "Diagnosis",
    "DiagonalCEM",
    "Difference",
    "Dynamics",
    "EndingNet",
    "Ensemble",
    "Environment",
    "EnvironmentState",
    "EpisodeScene",
    "Estimator",
    "Experience",
    "Experiment",
    "Filter",
    "FittedPhysics",
    "Gradient",
    "Imagination",
    "ImaginedEpisodes",
    "InputError",
    "Kalman",
    "Known",
    "LESSON_MPC",
    "Latent",
    "Launch",
    "Launcher",
    "Learner",
    "MAZE",
    "MAZE_WORLD",
    "MPC",
    "MPPI",
    "Model",
    "ModelMetrics",
    "PPO",
    "Particle",
    "ParticleFilter",
    "PathCost",
    "Planner",
    "Policy",
    "PolicyLearner",
    "Privileged",
    "RawReadings",
    "Readings",
    "RealEpisodes",
    "Result",
    "Round",
    "Scene",
    "Score",
    "Search",
    "Setting",
    "StepNet",
    "Task",
    "TimeStep",
    "TimeToDock",
    "Trace",
    "Trained",
    "Trajectories",
    "TrajectoryScore",
    "Transitions",
    "Trials",
    "World",
    "closed_form",
    "collect_trials",
    "compare",
    "diagnose",
    "evaluate",
    "evaluate_batch",
    "evaluate_chunks",
    "evaluate_control_baselines",
    "evolution",
    "friction_fit",
    "kalman",
    "learn",
    "learn_in_rounds",
    "learn_policy",
    "learned",
    "line_fit",
    "load_checkpoint",
    "load_trials",
    "measure_model",
    "miss",
    "noisy_position",
    "noisy_velocity",
    "play",
    "play_episode",
    "raw_readings",
    "save_checkpoint",
    "save_trials",
    "shooting",
    "simulator",
    "step",
    "train_ensemble",
    "trial_and_error",
    "true_state",
    "two_readings",
    "validate_agent",
    "validate_learner",
    "validate_policy_learner",
]
