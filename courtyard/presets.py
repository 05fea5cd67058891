"""The agents of the presets that need no training."""

from courtyard.agent import Agent
from courtyard.ball.estimators.particle import Particle
from courtyard.ball.scores.chance import Chance
from courtyard.ball.scores.path_cost import PathCost
from courtyard.ball.scores.time_to_dock import TimeToDock
from courtyard.decision.mpc import MPC
from courtyard.estimators.true_state import true_state
from courtyard.models.simulator import simulator
from courtyard.planners.cem import DiagonalCEM
from courtyard.planners.evolution import evolution
from courtyard.planners.shooting import shooting

BEST = Agent(Particle(), simulator, evolution, Chance())
"""The agent of `agent=best`, for the nudge task. Give it `k=256`."""

LESSON_MPC = Agent(true_state, simulator, DiagonalCEM(), PathCost(), mpc=MPC(60, False, None, 0.5, 0.5))
"""The agent of `agent=lesson_mpc`: CEM, restarted from zero at every step. Give it `k=300`."""

BEST_MPC = Agent(true_state, simulator, shooting, TimeToDock())
"""The agent of `agent=mpc`: smooth perturbations of the previous plan. Give it `k=25`."""
