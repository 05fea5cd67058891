# Outside the courtyard: wider exploration, more updates and a longer effective horizon.
ppo:
  batch_size: 8
  epochs: 10
  learning_rate: 0.02
  critic_learning_rate: 0.02
  initial_noise: 1.0
  final_noise: 0.1
  discount: 0.98
