# The model of agent=pets in a control task.
defaults:
  - /model/ensemble@_here_
