"""Random shooting."""

from courtyard.protocols import Search, Trace


def shooting(search: Search) -> Trace:
    """Try the search's random candidates in order.

    Args:
        search: The problem.
    """
    return Trace(search.candidates, search.costs(search.candidates))
