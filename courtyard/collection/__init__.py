"""Act in the real world to collect training data: at random, or in rounds with a learning agent."""
