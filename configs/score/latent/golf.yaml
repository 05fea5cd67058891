# The score of agent=latent in golf.
defaults:
  - /score/best/golf@_here_
