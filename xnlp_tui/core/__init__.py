"""What every feature shares: errors, events, limits, labels and rows."""
