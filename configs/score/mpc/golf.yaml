# The score of agent=mpc in golf.
defaults:
  - /score/best/golf@_here_
