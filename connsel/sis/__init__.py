"""Sure independence screening (Zhuang et al. 2019)."""
