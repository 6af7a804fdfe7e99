"""Any estimator to a result."""
