# The score of the best agent in an environment other than the courtyard.
defaults:
  - /score/return@_here_
