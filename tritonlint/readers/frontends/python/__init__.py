"""Interprets a wrapper over sizes, not values, down to the facts of each launch."""
