"""Run a job: its directory, training, resumable evaluation and sweeps."""
