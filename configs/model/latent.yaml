# A latent state-space model, learned from readings and actions. Its estimator is `learned`.
latent:
  _target_: courtyard.Latent
  latent_size: 6
  transition_hidden: 16
  decoder_hidden: 32
  steps: 3000
  learning_rate: 0.01
  sparsity: 0.1
