# The planner of the best agent in an environment other than the courtyard.
defaults:
  - /planner/shooting@_here_
