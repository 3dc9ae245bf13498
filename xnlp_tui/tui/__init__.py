"""The terminal app: one file for each screen or pane. It holds no analysis of its own."""
