# The model of agent=imagination in the nudge task.
defaults:
  - /model/latent@_here_
