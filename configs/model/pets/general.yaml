# The model of agent=pets in an environment other than the courtyard.
defaults:
  - /model/ensemble@_here_
  - _self_

ensemble:
  needs: [readings, rewards]
