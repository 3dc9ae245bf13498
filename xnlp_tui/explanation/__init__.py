"""The training rows and the words behind a prediction."""
