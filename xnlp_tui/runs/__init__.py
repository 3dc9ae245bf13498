"""Joins data, models and analysis to the store: makes runs, opens them, and scores rows with them."""
