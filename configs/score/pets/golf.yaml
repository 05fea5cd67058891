# The score of agent=pets in golf.
defaults:
  - /score/best/golf@_here_
