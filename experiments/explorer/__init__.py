"""The explorer: `nudge.py` and `maze.py` compute its views, `server.py` serves them, and `static/` draws them."""
