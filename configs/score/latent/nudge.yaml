# The score of agent=latent in the nudge task. One antithetic pair of samples shows which shot forgives errors most.
defaults:
  - /score/cautious@_here_
  - _self_

cautious:
  weight: 1.0
  samples: 2
