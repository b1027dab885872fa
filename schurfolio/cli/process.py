"""A process that runs only one command is tuned here, in ways that a library must not impose."""

import gc
import os
import sys

from schurfolio import forks

_ALLOCATIONS = 1_000_000  # between searches for cycles; more than loading the libraries takes
# Apple's Accelerate can be limited only through its variable, so all are set that way.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def claim() -> None:
    """Tune this process for one command. Call it before NumPy is imported."""
    # The libraries make millions of objects that last. Searching them for cycles as they load
    # would take a tenth of a short command.
    gc.set_threshold(_ALLOCATIONS)
    # The work is spread over processes, and it is safe to fork them only if BLAS has no threads.
    for variable in _BLAS_THREADS:
        os.environ.setdefault(variable, "1")
    forks.allowed = sys.platform == "linux"
