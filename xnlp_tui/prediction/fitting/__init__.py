"""The models of evidence that the dev rows fit."""
