"""The contracts of an environment and of an agent's components, and the records that they exchange."""

from courtyard.protocols.components import (
    Dynamics,
    Estimator,
    Filter,
    Model,
    Planner,
    Policy,
    Privileged,
    RecurrentPolicy,
    Score,
    TrajectoryScore,
)
from courtyard.protocols.pomdp import POMDP, Sensor
from courtyard.protocols.problem import Problem, Schedule
from courtyard.protocols.records import Belief, Trace, Trajectories, Truth
from courtyard.protocols.search import Search
from courtyard.protocols.spaces import ActionSpace, Box, Disc

__all__ = [
    "POMDP",
    "ActionSpace",
    "Belief",
    "Box",
    "Disc",
    "Dynamics",
    "Estimator",
    "Filter",
    "Model",
    "Planner",
    "Policy",
    "Privileged",
    "Problem",
    "RecurrentPolicy",
    "Schedule",
    "Score",
    "Search",
    "Sensor",
    "Trace",
    "Trajectories",
    "TrajectoryScore",
    "Truth",
]
