# The score of agent=pets in a control task.
defaults:
  - /score/time_to_dock@_here_
