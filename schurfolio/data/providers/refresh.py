"""Cached symbols are brought up to date here, without ever losing a bar."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from schurfolio.data.providers import cache
from schurfolio.data.providers.base import BlockedError, NotServedError, Page, Provider
from schurfolio.data.providers.cache import History
from schurfolio.data.providers.upgrade import upgraded, with_contract_sizes
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, ProviderError, SchurfolioError, listing

_OVERLAP = 5  # bars fetched again, to see whether history was restated
# Yahoo's adjusted closes wobble in the sixth digit from one request to the next.
_RESTATEMENT_TOLERANCE = 1e-5
_MAX_FAILURES_IN_A_ROW = 3  # after this many symbols, the provider is taken to be down


def refresh_all(
    provider: Provider,
    symbols: Sequence[str],
    span: cache.Span,
    folder: Path,
    progress: Callable[[int, int], None] | None,
    allow_empty: bool = False,
) -> None:
    """Bring each symbol up to date, then raise one error that names all that failed.

    It stops early if the provider blocks us, or seems to be down.

    With `allow_empty`, a symbol that has no bars in the span is no failure, and is cached as such.
    """
    failures: dict[str, SchurfolioError] = {}
    in_a_row = 0
    pool = ThreadPoolExecutor(provider.workers)
    stopping = threading.Event()

    def attempt(symbol: str) -> SchurfolioError | None:
        try:
            _refresh(provider, symbol, span, folder, stopping, allow_empty)
        except (NotServedError, ProviderError) as error:
            if isinstance(error, BlockedError):
                stopping.set()
            return error
        return None

    try:
        outcomes = zip(symbols, pool.map(attempt, symbols), strict=True)
        for done, (symbol, error) in enumerate(outcomes, start=1):
            if isinstance(error, BlockedError):
                raise error
            in_a_row = in_a_row + 1 if isinstance(error, ProviderError) else 0
            if error:
                failures[symbol] = error
            if in_a_row == _MAX_FAILURES_IN_A_ROW:
                break
            if progress:
                progress(done, len(symbols))
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
    if failures:
        mistyped = all(isinstance(error, NotServedError) for error in failures.values())
        advice = "Correct or remove them." if mistyped else "Run again, or pass `offline=True`."
        raise (InputError if mistyped else ProviderError)(
            f"{provider.name} gave no prices for {listing(failures, 50)} "
            f"({next(iter(failures.values()))}). What did arrive is cached. {advice}"
        )


def _refresh(
    provider: Provider,
    symbol: str,
    span: cache.Span,
    folder: Path,
    stopping: threading.Event,
    allow_empty: bool,
) -> None:
    """Download what one symbol's cache lacks, under a lock, and reload it if it was restated."""
    path = cache.entry(folder, provider.name, provider.interval, symbol)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        history = upgraded(provider, symbol, cache.read(path))
        try:
            if history.outdated and not stopping.is_set():
                old = with_contract_sizes(provider, symbol, history)
                cache.write(path, _reload(provider, symbol, old, span))
                return
            for since, until in _spans_to_request(provider, history, span):
                for page in [] if stopping.is_set() else provider.pages(symbol, since, until):
                    if _restates(page, history):
                        cache.write(path, _reload(provider, symbol, history, span))
                        return
                    history = history.extended(page)
                    if allow_empty or len(history.bars):
                        cache.write(path, history)  # page by page, so that a kill loses little
                    if stopping.is_set():
                        return
        except NotServedError:
            if not len(history.bars):
                raise
            cache.write(path, replace(history, gone=True))
        if not (len(history.bars) or allow_empty or stopping.is_set()):
            raise NotServedError(f"it has no bars from {show(span[0])} to {show(span[1])}")


def _spans_to_request(provider: Provider, history: History, span: cache.Span) -> list[cache.Span]:
    """Return the spans that are missing or late, widened to overlap a few cached bars."""
    if len(late := history.pending_days(provider.lateness)):
        trusted = ((first, min(stop, late[0])) for first, stop in history.spans if first < late[0])
        history = replace(history, spans=tuple(trusted))
    dates = history.bars.index
    requests = []
    for since, until in history.holes(*span):
        before, after = dates[dates < since][-_OVERLAP:], dates[dates > until][:_OVERLAP]
        requests.append((min([since, *before]), max([until, *after])))
    return requests


def _restates(page: Page, history: History) -> bool:
    """Return whether a page changes cached closes, or has a newer dividend or split."""
    if not len(history.bars):
        return False
    changes = (page.bars["close"] / history.bars["close"]).dropna()
    new_action = page.last_action is not None and page.last_action > history.bars.index[-1]
    return new_action or bool((np.abs(changes - 1) > _RESTATEMENT_TOLERANCE).any())


def _reload(provider: Provider, symbol: str, old: History, span: cache.Span) -> History:
    """Download a whole history again. Bars that are no longer served are scaled to join it."""
    new = History.empty()
    since, until = min(span[0], old.spans[0][0]), max(span[1], old.spans[-1][1])
    for page in provider.pages(symbol, since, until):
        new = new.extended(page)
    scale = new.bars["close"] / old.bars["close"]
    scale = scale.where(scale.between(0, np.inf, "neither")).bfill().ffill().reindex(old.bars.index)
    if scale.isna().all():
        logging.getLogger(__name__).warning(
            "%s was restated, but shares no date with its cached history, which is kept as it was.",
            symbol,
        )
    kept = old.bars.assign(close=old.bars["close"] * scale.fillna(1))
    return replace(new, bars=new.bars.combine_first(kept))
