"""Files to an aligned cohort."""
