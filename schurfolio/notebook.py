"""Progress in a Jupyter notebook. Anywhere else, the library draws nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

Report = Callable[[int, int], None]  # told how much is done, and the total
PATIENCE = 1.0  # seconds of work before a bar appears
_PAUSE = 0.2  # seconds between drawings


@contextmanager
def progress(title: str, given: Report | None = None) -> Iterator[Report | None]:
    """The `given` function; or else, in a notebook, one that draws a bar until the block ends."""
    ipython = sys.modules.get("IPython")
    if given or not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield given
        return
    # The browser's own bar, since rich's can move in a notebook only if ipywidgets is installed.
    display, due = import_module("IPython.display").display, time.monotonic() + PATIENCE
    bar: Any = None

    def report(done: int, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        due, text = time.monotonic() + _PAUSE, f"{title}: {done:,} of {total:,}"
        html = f'<progress value="{done}" max="{total}"></progress> {text}'
        content = {"text/plain": text, "text/html": html}
        if bar:
            bar.update(content, raw=True)
        else:
            bar = display(content, raw=True, display_id=True)

    try:
        yield report
    finally:
        if bar:
            bar.update({"text/plain": "", "text/html": ""}, raw=True)
