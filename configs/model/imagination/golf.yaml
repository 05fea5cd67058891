# The model of agent=imagination in golf.
defaults:
  - /model/latent@_here_
