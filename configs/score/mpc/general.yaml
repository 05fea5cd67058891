# The score of agent=mpc in an environment other than the courtyard.
defaults:
  - /score/return@_here_
