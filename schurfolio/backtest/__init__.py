"""This package walks forward through prices, takes the decisions and keeps the books."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
