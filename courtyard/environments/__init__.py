"""Adapters that make outside environments a `POMDP`. Each imports its library when it is first used."""

from courtyard.environments.gymnasium_adapter import GymnasiumAdapter, Pendulum
from courtyard.environments.playground_adapter import Playground, PlaygroundAdapter

__all__ = ["GymnasiumAdapter", "Pendulum", "Playground", "PlaygroundAdapter"]
