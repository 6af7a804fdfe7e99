"""Models that choose a method inside the training data."""
