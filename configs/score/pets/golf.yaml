# The score of agent=pets in golf.
defaults:
  - /score/miss@_here_
