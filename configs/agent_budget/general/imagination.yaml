# @package _global_
# The budget of agent=imagination in an environment other than the courtyard.
train:
  trials: 100
