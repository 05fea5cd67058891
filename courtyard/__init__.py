"""World-model experiments: estimate a state, imagine K actions, try one for real."""

lazy from courtyard.agent import Agent, learned
lazy from courtyard.ball.environment import Environment
lazy from courtyard.ball.estimators.fits import friction_fit, line_fit
lazy from courtyard.ball.estimators.kalman import Kalman, kalman
lazy from courtyard.ball.estimators.particle import Particle
lazy from courtyard.ball.estimators.privileged import noisy_position, noisy_velocity
lazy from courtyard.ball.estimators.two_readings import two_readings
lazy from courtyard.ball.launcher import Launcher
lazy from courtyard.ball.models.closed_form import closed_form
lazy from courtyard.ball.models.ending_net import EndingNet
lazy from courtyard.ball.models.fitted_physics import FittedPhysics
lazy from courtyard.ball.models.latent import Latent
lazy from courtyard.ball.models.step_net import StepNet
lazy from courtyard.ball.nudge.baselines import trial_and_error
lazy from courtyard.ball.nudge.batch import evaluate_batch
lazy from courtyard.ball.nudge.scene import Scene, play
lazy from courtyard.ball.physics import step
lazy from courtyard.ball.randomize import Randomize
lazy from courtyard.ball.scores.cautious import Cautious
lazy from courtyard.ball.scores.chance import Chance
lazy from courtyard.ball.scores.miss import miss
lazy from courtyard.ball.scores.path_cost import PathCost
lazy from courtyard.ball.scores.time_to_dock import TimeToDock
lazy from courtyard.ball.sensor import Readings, position_sensor
lazy from courtyard.ball.task import DOCK, GOLF, MAZE, MAZE_WORLD, ControlTask, GolfTask, Task
lazy from courtyard.ball.task_problems import create_courtyard as Known
lazy from courtyard.ball.world import World
lazy from courtyard.checkpoint import load_checkpoint, save_checkpoint
lazy from courtyard.collection.collect import collect_trials
lazy from courtyard.collection.learn_policy import learn_policy
lazy from courtyard.collection.rounds import learn_in_rounds
lazy from courtyard.decision.mpc import MPC
lazy from courtyard.errors import ArgumentError, InputError
lazy from courtyard.estimators.particle_filter import ParticleFilter
lazy from courtyard.estimators.raw_readings import RawReadings, raw_readings
lazy from courtyard.estimators.true_state import true_state
lazy from courtyard.evaluation.accumulator import Curve
lazy from courtyard.evaluation.baselines import evaluate_control_baselines
lazy from courtyard.evaluation.diagnosis import diagnose
lazy from courtyard.evaluation.episode_scene import EpisodeScene, play_episode
lazy from courtyard.evaluation.evaluate import Result, Setting, evaluate, evaluate_chunks, validate_agent
lazy from courtyard.evaluation.statistics import compare, compare_returns
lazy from courtyard.experiment import Experiment
lazy from courtyard.learning import learn, load_trials
lazy from courtyard.models.ensemble import Ensemble
lazy from courtyard.models.simulator import simulator
lazy from courtyard.planners.cem import CEM, DiagonalCEM
lazy from courtyard.planners.evolution import evolution
lazy from courtyard.planners.gradient import Gradient
lazy from courtyard.planners.mppi import MPPI
lazy from courtyard.planners.shooting import shooting
lazy from courtyard.policies.imagination import Imagination
lazy from courtyard.policies.ppo import PPO
lazy from courtyard.presets import BEST, BEST_MPC, LESSON_MPC
lazy from courtyard.protocols import (
    POMDP,
    Belief,
    Box,
    Disc,
    Dynamics,
    Estimator,
    Filter,
    Model,
    Planner,
    Policy,
    Score,
    Search,
    Trace,
    Trajectories,
    TrajectoryScore,
)
lazy from courtyard.scores.returns import Return
lazy from courtyard.training.learner import Learner
lazy from courtyard.training.metrics import measure_model
lazy from courtyard.training.optimization import train_ensemble
lazy from courtyard.training.policy import PolicyLearner
lazy from courtyard.training.trained import Trained
lazy from courtyard.training.trial_files import save_trials
lazy from courtyard.training.trials import Trials

__version__ = "0.3.0"

__all__ = [
    "Agent",
    "ArgumentError",
    "BEST",
    "BEST_MPC",
    "Belief",
    "Box",
    "CEM",
    "Cautious",
    "Chance",
    "ControlTask",
    "Curve",
    "DOCK",
    "DiagonalCEM",
    "Disc",
    "Dynamics",
    "EndingNet",
    "Ensemble",
    "Environment",
    "EpisodeScene",
    "Estimator",
    "Experiment",
    "Filter",
    "FittedPhysics",
    "GOLF",
    "GolfTask",
    "Gradient",
    "Imagination",
    "InputError",
    "Kalman",
    "Known",
    "LESSON_MPC",
    "Latent",
    "Launcher",
    "Learner",
    "MAZE",
    "MAZE_WORLD",
    "MPC",
    "MPPI",
    "Model",
    "POMDP",
    "PPO",
    "Particle",
    "ParticleFilter",
    "PathCost",
    "Planner",
    "Policy",
    "PolicyLearner",
    "Randomize",
    "RawReadings",
    "Readings",
    "Result",
    "Return",
    "Scene",
    "Score",
    "Search",
    "Setting",
    "StepNet",
    "Task",
    "TimeToDock",
    "Trace",
    "Trained",
    "Trajectories",
    "TrajectoryScore",
    "Trials",
    "World",
    "closed_form",
    "collect_trials",
    "compare",
    "compare_returns",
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
    "position_sensor",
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
]
