"""What every screen is made of: tables, charts, numbers, and users' text made harmless."""
