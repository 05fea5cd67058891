# The planner of agent=pets in a control task.
defaults:
  - /planner/best/control@_here_
