"""Certifies a policy on labelled rows."""
