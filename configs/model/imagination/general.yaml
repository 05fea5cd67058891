# The model of agent=imagination in an environment other than the courtyard.
defaults:
  - /model/pets/general@_here_
