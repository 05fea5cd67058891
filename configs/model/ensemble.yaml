# A probabilistic ensemble of one-step networks.
defaults:
  - _self_
  - optional /model/ensemble@_here_: ${task_kind}

ensemble:
  _target_: courtyard.Ensemble
  members: 3
  hidden: 64
  layers: 2
  steps: 2500
  learning_rate: 0.01
  needs: [states]
  activation: relu
