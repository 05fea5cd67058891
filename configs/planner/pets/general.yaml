# The planner of agent=pets in an environment other than the courtyard.
defaults:
  - /planner/best/general@_here_
