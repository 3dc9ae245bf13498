"""Texts to vectors and class scores."""
