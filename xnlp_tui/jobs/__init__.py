"""Detached trainings, which queue for the cores and keep their state in files."""
