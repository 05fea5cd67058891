# @package _global_
# The budget of agent=pets in an environment other than the courtyard.
train:
  trials: 10
  rounds: 10
