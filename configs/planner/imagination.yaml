# A policy that is learned inside the agent's model, by gradients through its rollouts.
imagination:
  _target_: courtyard.Imagination
  restarts: 16
  hidden: 32
  steps: 600
  learning_rate: 0.01
  imagined_steps: 32
