# The model of agent=pets in the nudge task.
defaults:
  - /model/ensemble@_here_
