# The score of the best agent in golf.
defaults:
  - /score/cautious@_here_
  - _self_

cautious:
  weight: 0.0
  samples: 4
