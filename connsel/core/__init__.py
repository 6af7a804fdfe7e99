"""What every method shares: edge order, scaling, folds and the fitting contract."""
