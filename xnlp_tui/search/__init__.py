"""Exact search: splits it into blocks, runs them on the cores, a GPU or a cluster, and merges the partial results."""
