"""What an evaluation hands back: the result, the stored model, and their files."""
