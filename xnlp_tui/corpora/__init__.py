"""Public corpora, their download, and the demo's texts."""
