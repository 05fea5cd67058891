# The model of agent=imagination in a control task.
defaults:
  - /model/latent@_here_
