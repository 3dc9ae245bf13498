"""Watches traffic after deployment, and picks rows to label."""
