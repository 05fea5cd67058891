"""What learned components share: trials, the learner contract, optimisation, checkpoints and model metrics."""
