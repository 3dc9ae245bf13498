"""The two papers' grids of trainings, and their tables and figures."""
