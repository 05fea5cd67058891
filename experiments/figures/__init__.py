"""Matplotlib figures. `catalog.py` lists those that a run saves, and is where a new one is added."""
