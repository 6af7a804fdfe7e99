"""Figures of a result. Each takes `ax` and returns it."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
