"""What the two papers compare with, and the field's standards."""
