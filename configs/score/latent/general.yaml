# The score of agent=latent in an environment other than the courtyard.
defaults:
  - /score/return@_here_
