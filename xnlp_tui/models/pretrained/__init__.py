"""Encoders and fine-tuned classifiers from the Hugging Face hub or a folder. Their own code is never run."""
