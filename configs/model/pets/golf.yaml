# The model of agent=pets in golf.
defaults:
  - /model/ensemble@_here_
