# The score of agent=pets in the nudge task.
defaults:
  - /score/cautious@_here_
