"""This tunes a process that does nothing but run one command. A library may do none of it."""

import gc
import os
import sys

from schurfolio import forks

_ALLOCATIONS = 200_000  # between searches for cycles
# Apple's Accelerate can be limited in no other way than by the last.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def claim() -> None:
    """Tune this process for one command. Call it before NumPy is imported."""
    # The libraries make millions of objects that last. Searching them for cycles as they load
    # would take a tenth of a short command.
    gc.set_threshold(_ALLOCATIONS)
    for variable in _BLAS_THREADS:
        os.environ.setdefault(variable, "1")  # we have workers, and fork only without threads
    forks.allowed = sys.platform == "linux"
