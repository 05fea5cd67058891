# The planner of the best agent in the nudge task.
defaults:
  - /planner/evolution@_here_
