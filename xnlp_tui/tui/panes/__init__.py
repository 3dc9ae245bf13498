"""The tabs of an open run."""
