"""Walking forward through prices: when and what to decide, the decisions, and the books."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
