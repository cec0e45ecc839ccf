"""This checkout beside the last release. `pairs` makes the two take turns, and `side` is one turn."""
