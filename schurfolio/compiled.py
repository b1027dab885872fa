"""The decorators for loops that BLAS cannot do."""

import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Reordered sums vectorise; the other fast-math flags would break NaN and infinity.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile on first call and cache on disk. Kernels release the GIL, so threads scale."""
    return numba.njit(function, cache=True, nogil=True, **_OPTIONS)


def step(function: _Function) -> _Function:
    """Compile only as a part of the kernels that call it, which is quicker. It is plain Python."""
    return register_jitable(**_OPTIONS)(function)


class _Watch(event.Listener):  # type: ignore[misc]
    """Explains the pause when a kernel is not in the cache."""

    has_compiled = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("schurfolio.") and not self.has_compiled:
            self.has_compiled = True
            logging.getLogger(__name__).warning(
                "Compiling schurfolio's numerical kernels. This takes some seconds, once."
            )

    def on_end(self, compilation: Any) -> None:
        """Nothing to add."""


event.register("numba:compile", _Watch())


def is_ready(function: Any) -> bool:
    """Whether a kernel is loaded, or is in the cache and no older than its source."""
    if function.signatures:
        return True
    source = Path(inspect.getfile(function.py_func))
    indexes = Path(function.stats.cache_path).glob(f"{source.stem}.{function.__name__}-*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)
