# The score of the best agent in a control task.
defaults:
  - /score/time_to_dock@_here_
