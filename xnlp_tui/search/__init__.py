"""Exact search: splits it into blocks, runs them on every core and merges the partial results."""
