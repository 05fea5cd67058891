# The score of agent=pets in an environment other than the courtyard.
defaults:
  - /score/return@_here_
