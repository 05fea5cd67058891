"""Policies: from a belief to an action, without a search."""
