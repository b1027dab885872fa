"""The library draws a progress bar in a Jupyter notebook, and nowhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

Report = Callable[[int, int], None]  # called with the amount done and the total
PATIENCE = 1.0  # seconds of work before a bar appears
_REDRAW_INTERVAL = 0.2  # seconds


@contextmanager
def progress(title: str, given: Report | None = None) -> Iterator[Report | None]:
    """Yield the function that is to be told of progress, or None if there is none.

    That is `given` if there is one. Otherwise, in a notebook, it draws a bar until the block ends.
    """
    ipython = sys.modules.get("IPython")
    if given or not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield given
        return
    # Use the browser's own bar, since rich's only moves in a notebook that has ipywidgets.
    display, due = import_module("IPython.display").display, time.monotonic() + PATIENCE
    bar: Any = None

    def report(done: int, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        due, text = time.monotonic() + _REDRAW_INTERVAL, f"{title}: {done:,} of {total:,}"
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
