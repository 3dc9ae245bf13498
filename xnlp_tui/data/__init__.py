"""Users' files in, named corpora, and splits."""
