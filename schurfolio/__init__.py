"""Which covariance estimator and allocator give the least risk out of sample?"""

import lazy_loader

# Here and in the packages below, names load on first use from what __init__.pyi lists. So a
# command imports only what it needs, and `schurfolio --help` waits for neither pandas nor numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
