"""Two models on the same rows: whose predictions, which rows belong together, and whether they differ."""
