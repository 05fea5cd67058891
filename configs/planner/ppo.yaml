# A policy that is learned from real trials, by proximal policy optimisation.
defaults:
  - _self_
  - optional /planner/ppo@_here_: ${task_kind}

ppo:
  _target_: courtyard.PPO
  hidden: 32
  batch_size: null
  epochs: 4
  learning_rate: 0.03
  critic_learning_rate: 0.006
  clip: 0.45
  initial_noise: 0.22
  final_noise: 0.08
  discount: 0.95
  gae_lambda: 0.9
