# The planner of agent=pets in golf: four generations of its budget.
defaults:
  - /planner/best/golf@_here_
  - _self_

mppi:
  population: 128
