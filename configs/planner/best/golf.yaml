# The planner of the best agent in golf.
defaults:
  - /planner/mppi@_here_
  - _self_

mppi:
  population: 512
  temperature: 0.1
