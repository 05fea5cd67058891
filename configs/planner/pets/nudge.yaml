# The planner of agent=pets in the nudge task.
defaults:
  - /planner/best/nudge@_here_
