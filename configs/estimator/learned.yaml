# The filter of the agent's own model, such as `latent`.
learned:
  _target_: courtyard.learned
