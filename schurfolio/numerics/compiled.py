"""These decorators compile the loops that BLAS cannot do, and cache their machine code.

numba checks a cached kernel against its own file only, though the kernel holds code from every
file that it calls. So kernels are cached in a folder that is named after all of our source.
"""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Reordered sums vectorise; the other fast-math flags would break NaN and infinity.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]


@cache
def source_digest() -> str:
    """Return a hash of every module of the package, which changes with any upgrade or edit."""
    sources = sorted(_PACKAGE.rglob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _cache_folder() -> Path | None:
    """Return the first cache folder that can be written to, or None if there is none.

    Kernels that this installation cached there for other versions of the source are deleted.
    """
    install = hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:8]
    homes = (
        numba.config.CACHE_DIR,
        _PACKAGE / "__pycache__",
        platformdirs.user_cache_dir("schurfolio"),
    )
    for home in filter(None, homes):
        folder = Path(home) / f"kernels-{install}-{source_digest()[:12]}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for outdated in {*folder.parent.glob(f"kernels-{install}-*")} - {folder}:
                shutil.rmtree(outdated, ignore_errors=True)
            return folder
    return None


def kernel(function: _Function) -> _Function:
    """Compile a function on first call, cached on disk if possible. It releases the GIL."""
    return _cached(function, counts_references=True)


def step(function: _Function) -> _Function:
    """Compile a helper only as a part of the kernels that call it, which compiles faster.

    Called from Python, the helper runs as plain Python.
    """
    return register_jitable(_nrt=True, **_OPTIONS)(function)


def lean_kernel(function: _Function) -> _Function:
    """Compile a `kernel` that counts no references, and so must not make or return an array.

    numba otherwise counts every use of an array, even in a tuple, by two atomic operations. For a
    few dozen assets, those take longer than the arithmetic. Lean code writes into the arrays that
    it is given, and may call any kernel or step that returns only numbers.
    """
    return _cached(function, counts_references=False)


def lean_step(function: _Function) -> _Function:
    """Compile a `step` under the rules of a `lean_kernel`."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def _cached(function: _Function, counts_references: bool) -> _Function:
    folder, usual = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or "")  # numba reads this only while it decorates
    try:
        return numba.njit(
            function, cache=bool(folder), nogil=True, _nrt=counts_references, **_OPTIONS
        )
    finally:
        numba.config.CACHE_DIR = usual


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """This listener logs one warning to explain the pause while kernels compile."""

    has_compiled = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("schurfolio.") and not self.has_compiled:
            self.has_compiled = True
            logging.getLogger(__name__).warning(
                "Compiling schurfolio's numerical kernels. This takes some seconds, once."
            )

    def on_end(self, compilation: Any) -> None:
        """Do nothing. numba requires a listener to define this method."""


event.register("numba:compile", _CompileNotice())


def awaits_caching(function: Any) -> bool:
    """Return whether a kernel is neither compiled nor on disk, but could be cached there."""
    if function.signatures or not _cache_folder():
        return False
    return not any(Path(function.stats.cache_path).glob(f"*.{function.__name__}-*.nbi"))
