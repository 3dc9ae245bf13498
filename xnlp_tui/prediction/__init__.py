"""Rows to predictions, in memory."""
