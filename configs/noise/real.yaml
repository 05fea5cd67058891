sigma: 0.1
