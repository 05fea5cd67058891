# @package _global_
# The budget of agent=pets in golf.
k: 512

train:
  trials: 100
  rounds: 5
