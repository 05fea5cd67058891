# The score of agent=mpc in a control task.
defaults:
  - /score/time_to_dock@_here_
