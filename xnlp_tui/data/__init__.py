"""Users' files to rows, and back."""
