"""A result as a page and a folder."""
