"""The one decorator for loops that BLAS cannot do."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first call and cache on disk. Kernels release the GIL, so threads scale."""
    # Reordered sums vectorise; the other fast-math flags would break NaN and infinity.
    return numba.njit(
        function, cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause when a kernel is not in the cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("schurfolio.") and not self.announced:
            self.announced = True
            logging.getLogger(__name__).warning(
                "Compiling schurfolio's numerical kernels. This takes some seconds, once."
            )

    def on_end(self, compilation: Any) -> None:
        """Nothing to add."""


event.register("numba:compile", _Announcer())
