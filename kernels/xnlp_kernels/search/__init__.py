"""The exact search: a screen of bounds, and float64 distances for what passes it."""
