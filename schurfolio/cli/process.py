"""Setting up a process that does nothing but run one command. A library may do none of this."""

import ctypes
import gc
import os
import sys
from contextlib import suppress

from schurfolio import forks

_ALLOCATIONS = 200_000  # between searches for cycles
# Apple's Accelerate can be limited in no other way than by the last.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX
_MALLOC = {-1: 128 << 20, -3: 32 << 20, -8: 1}


def claim() -> None:
    """Call it before NumPy is imported."""
    # The libraries make millions of objects that last. Searching them for cycles as they load
    # would take a tenth of a short command.
    gc.set_threshold(_ALLOCATIONS)
    for variable in _BLAS_THREADS:
        os.environ.setdefault(variable, "1")  # its idle threads spin, and we have workers
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that we reuse what it frees
    if sys.platform == "linux":
        forks.allowed = True
        # Each date frees the matrices that the next needs, so keep their pages.
        with suppress(AttributeError):
            for option, value in _MALLOC.items():
                ctypes.CDLL(None).mallopt(option, value)
