"""Predictions and labels to figures."""
