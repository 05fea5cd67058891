# The score of agent=latent in a control task.
defaults:
  - /score/best/control@_here_
