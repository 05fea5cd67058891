# Outside the courtyard, the reward does not follow from a state, so it is learned too.
ensemble:
  needs: [states, rewards]
  activation: hard_silu
  steps: 1000
