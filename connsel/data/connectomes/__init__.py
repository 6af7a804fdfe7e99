"""Matrices, time series and edge lists, to a row of edges for each scan."""
