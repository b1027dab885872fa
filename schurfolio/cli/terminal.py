"""The commands print through these consoles, tables and progress bars."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from schurfolio.cli.messages import for_terminal
from schurfolio.notebook import PATIENCE

_PIPE_WIDTH = 200


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(for_terminal(text), **options)


def console(stderr: bool = False) -> Console:
    """Return a console that never reads names as markup, nor narrows a table for a pipe."""
    made = _PlainConsole(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = _PIPE_WIDTH
    return made


def tell(message: str) -> None:
    """Print a message on standard error, without wrapping its lines."""
    console(stderr=True).print(message, soft_wrap=True)


def table(*headers: str, left: tuple[str, ...]) -> Table:
    """Return an empty table whose `left` columns hold text, which may wrap.

    The other columns hold figures, which are aligned right and never wrap.
    """
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        if header in left:
            made.add_column(header, overflow="fold")
        else:
            made.add_column(header, justify="right", no_wrap=True)
    return made


def print_table(
    headers: Iterable[str], rows: Iterable[Iterable[str]], left: tuple[str, ...]
) -> None:
    """Print `rows` of text as a `table`."""
    made = table(*headers, left=left)
    for row in rows:
        made.add_row(*row)
    console().print(made)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar on standard error if the work is slow."""
    errors = console(stderr=True)
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    task, began = bar.add_task(title), time.monotonic()

    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if time.monotonic() - began > PATIENCE:
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
