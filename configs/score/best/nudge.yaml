# The score of the best agent in the nudge task.
defaults:
  - /score/chance@_here_
