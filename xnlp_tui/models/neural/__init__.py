"""The two papers' networks, and the one loop that trains them."""
