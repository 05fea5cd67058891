# The planner of the best agent in a control task.
defaults:
  - /planner/shooting@_here_
