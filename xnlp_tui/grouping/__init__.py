"""Rows in groups, by a column of the user's: its values, ranges of its numbers, or periods of its dates."""
