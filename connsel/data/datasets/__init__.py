"""Public cohorts: where they are, and how to fetch them."""
