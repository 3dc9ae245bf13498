"""Finds what to fix in the data. It is not called `audit`, which would hide the public function of that name."""
