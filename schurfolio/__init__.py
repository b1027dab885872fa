"""Which covariance estimator and allocator give the least risk out of sample?"""

import lazy_loader

# Names load on first use, so that `schurfolio --help` waits for neither pandas nor numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
