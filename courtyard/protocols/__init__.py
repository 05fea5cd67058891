"""The contracts between an agent's components, and the records that they exchange."""

from courtyard.protocols.components import (
    Dynamics,
    Estimator,
    Filter,
    Model,
    Planner,
    Policy,
    Privileged,
    Score,
    TrajectoryScore,
)
from courtyard.protocols.records import Belief, Known, Trace, Trajectories
from courtyard.protocols.search import Search

__all__ = [
    "Belief",
    "Dynamics",
    "Estimator",
    "Filter",
    "Known",
    "Model",
    "Planner",
    "Policy",
    "Privileged",
    "Score",
    "Search",
    "Trace",
    "Trajectories",
    "TrajectoryScore",
]
