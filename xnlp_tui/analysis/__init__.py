"""Arrays to results. Returns dataclasses and prints nothing."""
