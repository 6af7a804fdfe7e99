"""Whose scan each is, and the join with the participants."""
