"""What looks wrong with a scan: gaps, units, the order of its nodes, or a twin."""
