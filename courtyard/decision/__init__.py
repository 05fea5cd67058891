"""How components are driven: from readings to a belief, from a belief to predictions, and from those to an action."""
