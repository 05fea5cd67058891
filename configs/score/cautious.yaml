# The miss, plus the model's disagreement with itself.
cautious:
  _target_: courtyard.Cautious
  weight: 2.0
  samples: 0
