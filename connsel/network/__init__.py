"""Network-guided group feature selection (Cheplygina et al. 2014)."""
