# @package _global_
# The budget of agent=ppo in an environment other than the courtyard.
train:
  trials: 3000
