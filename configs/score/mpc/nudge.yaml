# The score of agent=mpc in the nudge task, which refuses it.
defaults:
  - /score/time_to_dock@_here_
