"""Benchmarks. The kernel benchmark needs neither Hydra nor W&B."""
