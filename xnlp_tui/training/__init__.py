"""Labelled rows to a run."""
