sigma: 0
