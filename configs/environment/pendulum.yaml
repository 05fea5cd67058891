# @package _global_
# Gymnasium's functional pendulum, for 200 steps. It needs the extra gym.
environment:
  pendulum:
    _target_: courtyard.environments.Pendulum
    gravity: 10.0

horizon: 20
k: 32
